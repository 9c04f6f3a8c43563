"""Print the HTTP API's OpenAPI schema, from which `make lint` derives the types of the app's JavaScript."""

import json
import tempfile

from reelfind import Library
from reelfind.web.app import create_app

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(create_app(Library(folder)).openapi(), indent=1))
