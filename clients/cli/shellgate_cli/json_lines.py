"""Messages as JSON lines, with the field names of the protos."""

import json

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message


def print_message(message: Message) -> None:
    fields = MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    print(json.dumps(fields), flush=True)
