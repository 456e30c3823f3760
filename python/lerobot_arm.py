"""What Thea starts for `robot.lerobot`. Run as a file, it finds the kit beside it, whatever is installed."""

import sys

# Thea shows only the line that follows this, and none of what the libraries have printed.
MARK = "thea_robot: "

if __name__ == "__main__":
    choose = "Name the Python that has LeRobot in robot.lerobot.python"
    if sys.version_info < (3, 12):
        sys.exit(f"{MARK}LeRobot needs Python 3.12, and {sys.executable} is older. {choose}.")
    try:
        import mcp.server.lowlevel  # noqa: F401
        from thea_robot.lerobot.errors import ArmError
        from thea_robot.lerobot.main import main

        try:
            main(sys.argv[1])
        except ArmError as error:
            sys.exit(MARK + " ".join(str(error).split())[:900])
    except ImportError as error:
        sys.exit(
            f"{MARK}{sys.executable} lacks a package ({error}). {choose}, "
            f"and run: {sys.executable} -m pip install '{sys.path[0]}[lerobot]'"
        )
