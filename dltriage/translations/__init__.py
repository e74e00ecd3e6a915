"""One folder of JSON files for each language. A key is the English message. The translations are model-written."""
