"""TFLite's file format, and LiteRT's interpreter. What the ops mean is in `dialects.tflite`."""

import os

MAGIC = b"TFL3"  # after the offset of the root table


def is_tflite_file(path: object) -> bool:
    """Whether it is named as a TFLite model, or is a file that is marked as one."""
    name = str(path)
    if name.lower().endswith(".tflite"):
        return True
    if not os.path.isfile(name):  # a look into a pipe would use up its start
        return False
    try:
        with open(name, "rb") as stream:
            return stream.read(8)[4:] == MAGIC
    except OSError:
        return False
