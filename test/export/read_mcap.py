"""Prints what Python's reader finds in an MCAP file, as JSON. Pillow decodes each picture."""

import base64
import io
import json
import sys

from mcap.reader import make_reader
from PIL import Image

with open(sys.argv[1], "rb") as file:
    reader = make_reader(file, validate_crcs=True)
    summary = reader.get_summary()
    assert summary and summary.statistics and summary.chunk_indexes, "The file has no summary or no index."
    messages = []
    for schema, channel, message in reader.iter_messages():
        assert schema and (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
        body = json.loads(message.data)
        found = {"topic": channel.topic, "schema": schema.name, "body": body}
        found |= {"ms": message.log_time // 10**6, "published_ms": message.publish_time // 10**6}
        if schema.name == "foxglove.CompressedImage":
            image = Image.open(io.BytesIO(base64.b64decode(body["data"])))
            pixel = image.convert("RGB").getpixel((0, 0))
            found["picture"] = {"format": image.format, "size": image.size, "pixel": pixel}
        messages.append(found)
    assert len(messages) == summary.statistics.message_count
    schemas = {schema.name: json.loads(schema.data) for schema in summary.schemas.values()}
    json.dump({"schemas": schemas, "messages": messages}, sys.stdout)
