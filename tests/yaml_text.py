"""Write YAML for tests to read."""

import io

from ruamel.yaml import YAML


def as_yaml(document, style=None):
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.default_style, yaml.width = False, style, 10**6
    yaml.dump(document, text)
    return text.getvalue()
