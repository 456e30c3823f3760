"""One entry of `robot.lerobot.policies`, which Thea has checked."""

from pydantic import BaseModel


class PolicySettings(BaseModel):
    description: str
    post_condition: str
    segment_sec: float
    segments: int
    joints: list[str] | None = None
    cameras: dict[str, str]
    use_degrees: bool

    path: str | None = None
    device: str | None = None

    # Thea gives these no defaults, so that it can refuse them beside `path`.
    url: str | None = None
    api_key_env: str | None = None
    state_key: str = "observation/state"
    replan_steps: int = 50
    timeout_sec: float = 30
