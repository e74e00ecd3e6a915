import sys

# Where JupyterLab has installed it, jsonschema imports it, which takes seconds. No notebook's schema needs it.
sys.modules.setdefault("rfc3987_syntax", None)
