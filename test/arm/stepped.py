"""Runs an arm's Tools as the kit's server does, but on a simulator's clock, which only the arm's own waits advance."""

import math

import numpy as np
from thea_robot import NothingMovedError, Request, Verdict


class Stepped:
    def __init__(self, robot, arm, simulator):
        self.robot, self.arm, self.simulator, self.workspace = robot, arm, simulator, {}
        robot._body.prepare()
        arm.drive.now, arm.drive.sleep = lambda: simulator.time, simulator.run

    def run(self, steps):
        """`steps` makes a motion's generator."""
        self.robot._body.begin(self.workspace, 1, lambda: False)
        try:
            generator = steps()
            while True:
                try:
                    next(generator)
                except StopIteration as end:
                    return end.value
                self.simulator.run(1 / self.arm.hz)
        except NothingMovedError:
            raise
        except Exception:
            self.simulator.stop()
            raise
        finally:
            self.robot._body.end()

    def call(self, tool_name, /, **arguments):
        """Gives the verdict of a motion, and the answer of any other Tool."""
        tool = self.robot._tools[tool_name]
        given = tool.read(arguments)
        if not tool.moves:
            return tool.function(**given)
        answer = self.run(lambda: tool.function(**given))
        if isinstance(answer, dict) and answer.get("success") is False:
            return Verdict("failure", answer["reason"]) if "thea/post_condition" in tool.meta else answer
        condition = tool.meta.get("thea/post_condition")
        return self.robot._body.evaluate(Request(tool_name, given, condition, 1, False)) if condition else answer

    def look(self):
        return self.robot._body.observe(self.workspace)[0]


def off_by_two(random):
    angle = random.uniform(0, math.tau)
    return 2 * np.array([math.cos(angle), math.sin(angle)])


def attempt(rig, tool, **arguments):
    try:
        return rig.call(tool, **arguments) or Verdict("unknown", rig.arm.checks[0]()[1])
    except NothingMovedError as refusal:
        return Verdict("refused", str(refusal))
    except Exception as error:
        return Verdict("failure", repr(error))
