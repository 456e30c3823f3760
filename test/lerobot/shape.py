"""Compares the kit's SO-101 with the URDF and the meshes of its makers."""

import json

import numpy as np
from follower import URDF
from thea_robot.arm.model import Model
from thea_robot.arm.urdf import read_urdf
from thea_robot.lerobot.so101 import TIP, so101

ours, theirs = Model(so101(), TIP), Model(read_urdf(URDF), TIP)
poses = np.random.default_rng(0).uniform(theirs.lower, theirs.upper, (100, 5))
tip_off_m = max(np.linalg.norm(ours.pose(q)[0] - theirs.pose(q)[0]) for q in poses)
for model in (ours, theirs):
    model._closed[:] = 0.3
    model.place(poses[0])
outside_m = 0
for geom in theirs.geoms:
    mesh = theirs.mj.mesh(theirs.mj.geom_dataid[geom])
    own = theirs.mj.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
    vertices = own @ theirs.data.geom_xmat[geom].reshape(3, 3).T + theirs.data.geom_xpos[geom]
    beyond = [
        (
            np.abs((vertices - ours.data.geom_xpos[box]) @ ours.data.geom_xmat[box].reshape(3, 3))
            - ours.mj.geom_size[box]
        ).max(1)
        for box in ours.geoms
    ]
    outside_m = max(outside_m, np.min(beyond, axis=0).max())
print(json.dumps({"tip_off_m": tip_off_m, "outside_m": outside_m}))
