"""What a robot's own judge is asked, and what it answers."""

from dataclasses import dataclass
from typing import Any, Literal

from thea_robot.answers import Answer, plain


@dataclass(frozen=True)
class Request:
    """One motion, or one segment of it, that has just ended."""

    tool: str
    arguments: dict[str, Any]
    post_condition: str
    segment: int
    more_to_run: bool


@dataclass(frozen=True)
class Verdict:
    """`process` has the next segment run. `evidence` is what was seen, and the reason for a failure."""

    status: Literal["success", "failure", "process"]
    evidence: str


@dataclass(frozen=True)
class Judged:
    """The last verdict of the latest motion, whoever gave it."""

    tool: str
    arguments: dict[str, Any]
    post_condition: str
    instruction: str
    status: Literal["success", "failure"]
    evidence: list[str]
    failure_reason: str | None
    judged_by: str


def verdict_answer_of(value: object, condition: str, *, more_to_run: bool = False) -> Answer:
    """Only a bool or a verdict counts: a list of contacts, say, is true whatever was touched."""
    if isinstance(value, Verdict):
        reason = {"failure_reason": value.evidence} if value.status == "failure" else {}
        return {"success": True, "status": value.status, "evidence": [value.evidence], **reason}
    word = plain(value)
    if word is None:
        return {"success": True, "result": None}
    if isinstance(word, dict) and "status" in word:
        return {**word, "success": True}
    if word is True:
        return verdict_answer_of(Verdict("success", f"The robot's own check holds: {condition}"), condition)
    if word is False:
        status: Literal["process", "failure"] = "process" if more_to_run else "failure"
        return verdict_answer_of(Verdict(status, f"The robot's own check does not hold: {condition}"), condition)
    raise TypeError(f"a judge must return True, False, a Verdict or None, not {type(value).__name__}")
