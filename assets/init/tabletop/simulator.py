"""The simulated SO-101, with your Tools. config.yaml starts this, and its world is kept in .thea/tabletop."""

from my_tools import extend
from thea_robot.tabletop import serve

serve(extend)
