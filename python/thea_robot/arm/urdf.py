"""A URDF as ROS users have it, in the form that MuJoCo loads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco

MESH_KINDS = (".stl", ".obj")
# By default MuJoCo merges a link with no joint into its parent, and the tip is such a link.
COMPILER = (
    '<mujoco><compiler fusestatic="false" discardvisual="false" strippath="false" inertiafromgeom="false"'
    ' boundmass="0.001" boundinertia="0.000001"/></mujoco>'
)


@dataclass(frozen=True)
class Mimic:
    leader: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Urdf:
    spec: Any
    mimics: dict[str, Mimic]
    # By joint, in radians or metres a second.
    velocities: dict[str, float]


def read_urdf(path: Path) -> Urdf:
    try:
        return parse_urdf(ElementTree.parse(path).getroot(), path.resolve().parent)
    except (OSError, ValueError, ElementTree.ParseError) as error:
        raise ValueError(f"{path} is not usable as a URDF: {error}") from error


def parse_urdf(given: ElementTree.Element, folder: Path) -> Urdf:
    if any("xacro" in element.tag or "${" in str(element.attrib) for element in given.iter()):
        raise ValueError("it is still a xacro file. Expand it with `xacro FILE > arm.urdf`")
    robot = ElementTree.Element("robot", name="arm")
    robot.append(ElementTree.fromstring(COMPILER))
    for link in given.findall("link"):
        bare = ElementTree.SubElement(robot, "link", link.attrib)
        for shape in link.findall("collision") or link.findall("visual"):
            for mesh in shape.iter("mesh"):
                mesh.set("filename", str(_find_mesh(mesh.get("filename", ""), folder)))
            ElementTree.SubElement(bare, "collision").extend([*shape.findall("origin"), *shape.findall("geometry")])
    mimics, velocities, links = {}, {}, {link.get("name") for link in given.findall("link")}
    for joint in given.findall("joint"):
        name = joint.get("name", "")
        if not all(end.get("link") in links for end in (*joint.findall("parent"), *joint.findall("child"))):
            raise ValueError(f"the joint {name} names a link that does not exist")
        for mimic in joint.findall("mimic"):
            factors = float(mimic.get("multiplier", 1)), float(mimic.get("offset", 0))
            mimics[name] = Mimic(mimic.get("joint", ""), *factors)
            joint.remove(mimic)
        for limit in joint.findall("limit"):
            velocities[name] = float(limit.get("velocity", 0))
        robot.append(joint)
    return Urdf(mujoco.MjSpec.from_string(ElementTree.tostring(robot, "unicode")), mimics, velocities)


def _find_mesh(name: str, folder: Path) -> Path:
    """`package://NAME/PATH` is looked for beside the URDF and above it, with and without NAME."""
    path = Path(name.removeprefix("file://").removeprefix("package://"))
    places = [folder / path]
    if name.startswith("package://"):
        places += [each / tail for each in (folder, *folder.parents) for tail in (path, Path(*path.parts[1:]))]
    found = next((place for place in places if place.is_file()), None)
    if found is None:
        raise ValueError(f"its mesh {name} is not in or above {folder}. The workspace needs the shape of each link")
    if found.suffix.lower() not in MESH_KINDS:
        raise ValueError(f"its mesh {name} is neither STL nor OBJ. Give that link a <collision> shape that is")
    return found
