"""The extension leaves the user's kernel as it found it."""

import pytest

from tests.support.kernel import Kernel
from tests.support.notebook import DATA, FAILING, IMPORTS, MODEL, assert_nothing_left, fail

pytestmark = pytest.mark.kernel
ON_THE_CPU = "F.cross_entropy(nn.Linear(2, 3)(features), labels)"


def test_loading_imports_no_framework():
    with Kernel(preloaded=()) as kernel:
        kernel.cells("%load_ext dltriage", "x = 1")
        kernel.run("1 / 0")
        loaded = set(kernel.value("list(__import__('sys').modules)"))
    assert not loaded & {"torch", "numpy", "transformers", "pandas", "ipywidgets", "nbformat"}


def test_healthy_code_runs_with_no_hook_on_tensors(kernel):
    assert kernel.value("[torch._C._len_torch_function_stack(), torch._C._len_torch_dispatch_stack()]") == [0, 0]
    assert kernel.children() == []


def test_the_first_card_runs_none_of_the_users_code_and_draws_nothing(kernel):
    kernel.cells(
        DATA,
        """
        calls = []
        class Rows(torch.utils.data.Dataset):
            labels = labels
            def __len__(self):
                calls.append("len")
                return 12
            def __getitem__(self, at):
                calls.append("item")
                return features[at], self.labels[at]
            def __repr__(self):
                calls.append("repr")
            def __getattr__(self, name):
                calls.append(name)
                raise AttributeError(name)
        class Settings:
            @property
            def classes(self):
                calls.append("property")
                return 3
        rows, settings = Rows(), Settings()
        head = nn.Linear(2, settings.classes)
        def states():
            return [random.getstate()[1], np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()]
        %xmode Minimal""",
    )
    result = kernel.cell(
        """
        for x, y in DataLoader(rows, batch_size=6, shuffle=True):
            calls.clear(); before = states()
            F.cross_entropy(head(x), y)"""
    )
    assert len(result.cards) == 1
    assert kernel.value("[calls, before == states()]") == [[], True]


def test_a_report_keeps_no_tensor_alive(kernel):
    kernel.cells(
        DATA,
        """
        import gc, sys, weakref
        def step():
            global alive
            scores = torch.ones(12, 3)
            alive = weakref.ref(scores)
            F.cross_entropy(scores, labels)""",
    )
    assert len(kernel.run("step()").cards) == 1
    kernel.run("1 / 0")  # IPython itself holds the latest traceback
    kernel.cells("gc.collect()")
    assert kernel.value("alive() is None")


def test_a_rerun_changes_no_variable_and_no_random_stream(kernel):
    fail(kernel, DATA, MODEL, "seen = []", f"seen.append(random.random())\n{FAILING}")
    snapshot = "[seen, labels.tolist(), random.getstate()[1], torch.get_rng_state().tolist(), dict(os.environ)]"
    kernel.cells("import os")
    before = kernel.value(snapshot)
    kernel.rerun()
    assert kernel.value(snapshot) == before


def test_a_bug_of_ours_costs_one_line():
    with Kernel(environment={"DLTRIAGE_DEBUG": ""}) as kernel:
        kernel.cells("%load_ext dltriage", IMPORTS, DATA, "import dltriage.workflow; dltriage.workflow.diagnose = None")
        result = kernel.run(ON_THE_CPU)
    assert result.error == "IndexError"
    assert result.kinds.count("error") == 1
    assert result.text.count("\n") == 1
    assert "dltriage could not finish" in result.text


def test_unloading_restores_everything(bare_kernel):
    events = "{name: len(listeners) for name, listeners in get_ipython().events.callbacks.items()}"
    hooks = f"[{events}, sorted(get_ipython().magics_manager.magics['line'])]"
    bare_kernel.cells(IMPORTS, DATA, MODEL, "%load_ext storemagic")
    before = bare_kernel.value(hooks)
    fail(bare_kernel, "%load_ext dltriage", FAILING)
    bare_kernel.cells("%unload_ext dltriage")
    assert bare_kernel.value(hooks) == before
    assert bare_kernel.run(ON_THE_CPU).bundles == []
    assert bare_kernel.report() == {}
    assert_nothing_left(bare_kernel)


def test_reloading_gives_one_card_for_each_error(kernel):
    kernel.cells("%reload_ext dltriage", "%load_ext dltriage", DATA)
    assert len(kernel.run(ON_THE_CPU).cards) == 1


def test_another_bit_generator_brings_no_warning(kernel):
    kernel.cells("np.random.set_bit_generator(np.random.PCG64(1))")
    assert kernel.run("print(np.random.rand() < 1)").text == "True\n"


INTERRUPTING = """
import os, sys, time
class Interrupting:
    def find_spec(self, name, *_):
        if name == "detect_secrets.util":
            sys.meta_path.remove(self)
            os.kill(os.getpid(), 2)
            time.sleep(0.05)
sys.meta_path.insert(0, interrupting := Interrupting())"""


@pytest.mark.kernel
def test_an_interrupt_during_one_of_our_imports_breaks_nothing(kernel):
    assert kernel.run("nn.Linear(2, 3)(torch.ones(4, 5))").cards
    kernel.cells(INTERRUPTING)
    kernel.run("%dltriage markdown")
    assert not kernel.value("interrupting in sys.meta_path")
    assert "Linear" in str(kernel.run("%dltriage markdown").messages)
