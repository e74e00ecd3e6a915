from tests.causes.example import Quiet

EXAMPLES = [
    Quiet("device-side-assert", "only the words", 'raise ValueError("no device-side assert triggered here")'),
]
