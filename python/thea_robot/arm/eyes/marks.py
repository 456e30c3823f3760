"""Draws refs on a picture, beside their things and not over them."""

from PIL import Image, ImageDraw, ImageFont

from thea_robot.arm.eyes.sight import Sight
from thea_robot.arm.eyes.things import Thing

Box = tuple[float, float, float, float]


def marked(sight: Sight, things: list[Thing]) -> Image.Image:
    image = Image.fromarray(sight.frame.rgb)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(max(10, image.width // 50))
    boxes: list[Box] = []
    for thing in things:
        pixels = sight.view.project(thing.shape.points())[0]
        boxes.append((*pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist()))
    taken = [*boxes]
    for thing, (left, top, right, bottom) in zip(things, boxes, strict=True):
        _, _, width, height = draw.textbbox((2, 2), thing.ref, font)
        middle = ((left + right) / 2, (top + bottom) / 2)
        places = [
            (min(max(0, x), image.width - width - 2), min(max(0, y), image.height - height - 2))
            for gap in (6, 24, 44)
            for x, y in (
                (middle[0] - width / 2, top - height - gap),
                (middle[0] - width / 2, bottom + gap),
                (right + gap, middle[1] - height / 2),
                (left - width - gap, middle[1] - height / 2),
            )
        ]
        tags = [(x, y, x + width + 2, y + height + 2) for x, y in places]
        tag = min(tags, key=lambda each: sum(_overlap(each, other) for other in taken) + _covered(sight, each))
        taken.append(tag)
        draw.line([((tag[0] + tag[2]) / 2, (tag[1] + tag[3]) / 2), middle], "white")
        draw.rectangle(tag, "black")
        draw.text((tag[0] + 2, tag[1]), thing.ref, "white", font)
    return image


def _overlap(first: Box, second: Box) -> float:
    width, height = (min(first[at + 2], second[at + 2]) - max(first[at], second[at]) for at in (0, 1))
    return max(0, width) * max(0, height)


def _covered(sight: Sight, box: Box) -> int:
    """A tag on a thing that has no ref yet would seem to name it."""
    left, top, right, bottom = (max(0, round(each)) for each in box)
    return int(sight.things[max(0, top - 4) : bottom + 4, max(0, left - 4) : right + 4].sum())
