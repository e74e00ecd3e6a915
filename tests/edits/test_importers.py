import pytest

from dltriage.edits.importers import other_importers
from tests.support.command import write_notebook

OWN = {
    ".git/HEAD": "",
    "train.py": "from nets import build",
    "nets/__init__.py": "from .build import build",
    "nets/build.py": "from . import layers",
    "nets/layers.py": "",
    "nets/words.py": "",
}
STRANGERS = {
    "plot.py": "import nets.words, keras.layers  # import layers",
    "old/layers.py": "",
    "old/train.py": "import layers",
    "env/pyvenv.cfg": "",
    "env/lib/tool.py": "import nets",
    "broken.py": "import nets.layers(",
}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("evaluate.py", "from nets.layers import Head"),
        ("tools/export.py", "def main():\n    import nets"),
        ("serve.py", "importlib.import_module('nets.build')"),
        ("again.py", "import train"),
        ("look.ipynb", "%matplotlib inline\nfrom nets import layers"),
        ("nets/build.py", "from . import layers\nif __name__ == '__main__': pass"),
    ],
)
def test_who_else_uses_a_module(tmp_path, name, text):
    def write(name, text):
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_notebook(file, text) if name.endswith(".ipynb") else file.write_text(text)

    for file in (OWN | STRANGERS).items():
        write(*file)
    paths = str(tmp_path / "nets/layers.py"), str(tmp_path / "train.py")
    assert other_importers(*paths) == []
    write(name, text)
    assert other_importers(*paths) == [str(tmp_path / name)]
