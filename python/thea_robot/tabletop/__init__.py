"""A simulated SO-101 before a webcam, with three blocks and a bowl. It needs the extra `arm`, and no display."""

from thea_robot.tabletop.assemble import serve

__all__ = ["serve"]
