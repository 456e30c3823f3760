"""`safety.workspace`, as Thea sends it with each call. All of it is in the frame of the URDF's first link."""

from pydantic import BaseModel, ConfigDict, Field

Corner = tuple[float, float, float]


class KeepOut(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    box: tuple[Corner, Corner]
    slow_within_m: float = Field(default=0.05, ge=0)

    @property
    def low(self) -> list[float]:
        return [min(pair) for pair in zip(*self.box, strict=True)]

    @property
    def high(self) -> list[float]:
        return [max(pair) for pair in zip(*self.box, strict=True)]


class Workspace(BaseModel):
    """A key that this kit does not know is a limit that it would not enforce, so it is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    floor_m: float = 0.0
    max_speed_m_per_sec: float = Field(default=0.25, gt=0)
    keep_out: dict[str, KeepOut] = {}

    def describe(self) -> str:
        """For the model."""
        lines = [
            f"Workspace: the whole arm, and what it holds, stays above z {round(self.floor_m, 3) + 0.0:g} m, "
            f"and moves at {self.max_speed_m_per_sec:g} m/s at most."
        ]
        for name, each in self.keep_out.items():
            spans = zip("xyz", each.low, each.high, strict=True)
            where = ", ".join(f"{axis} {low:g} to {high:g}" for axis, low, high in spans)
            lines.append(f'It keeps out of the box "{name}" ({where}), and finds its own way past it.')
        return " ".join(lines)
