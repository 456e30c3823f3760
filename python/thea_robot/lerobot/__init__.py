"""`robot.lerobot`: an SO-100 or SO-101 arm, served through the kit. Nothing here is for import by users."""
