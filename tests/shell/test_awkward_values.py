"""Whatever the user's kernel holds, looking at it runs none of their code and ends in time."""

import sys

import pytest

from tests.support.kernel import SHORT_TRACEBACKS, Kernel
from tests.support.notebook import DATA, FAULT, IMPORTS, MODEL, cause, fail

pytestmark = pytest.mark.kernel
ON_THE_CPU = "F.cross_entropy(nn.Linear(2, 3)(features), labels)"
# Notes each function of the notebook's that is entered while dltriage's own code is on the stack.
SPY = """
import sys
entered = []
def spy(frame, event, _, entered=entered, ours=sys.modules["dltriage"].__path__[0], names=globals()):
    if frame.f_globals is names:
        caller = frame.f_back
        while caller and not caller.f_code.co_filename.startswith(ours):
            caller = caller.f_back
        if caller:
            entered.append(f"{frame.f_code.co_name} from {caller.f_code.co_filename}:{caller.f_lineno}")
get_ipython().events.callbacks["post_run_cell"].insert(0, lambda _: sys.settrace(spy))
"""
AWKWARD = """
import collections, types
from torch.utils.data import BatchSampler, ChainDataset, SequentialSampler, Subset
HOOKS = "repr str format len iter bool eq hash getitem contains index int float array reduce_ex".split()
def loud(base=object, hooks=HOOKS, meta=type, **members):
    def passing_on(name):
        return lambda *args, **kwargs: getattr(base, name, lambda *_: True)(*args, **kwargs)
    return meta("Loud", (base,), {**{f"__{hook}__": passing_on(f"__{hook}__") for hook in hooks}, **members})
def rows():
    yield from range(3)
class Subclass(torch.Tensor):
    @classmethod
    def __torch_function__(cls, *args, **kwargs):
        return super().__torch_function__(*args, **kwargs)
    def size(self, *axis):
        return super().size(*axis)
    def __len__(self):
        return 12
    shape = property(lambda self: torch.Tensor.shape.__get__(self))
    def detach(self):
        return super().detach()
    def is_contiguous(self):
        return True
Meta = loud(type, ["repr", "len", "instancecheck"], __getattr__=lambda *_: [].nothing)
awkward = {
    "plain": loud()(),
    "attributes": loud(hooks=["getattribute"], __slots__=("shape", "labels"))(),
    "properties": loud(**dict.fromkeys(["shape", "labels", "dtype", "__dict__"], property(lambda self: 1 / 0)))(),
    "proxy": loud(__class__=property(lambda self: list))(),
    "metaclass": loud(meta=Meta)(),
    "its class": loud(meta=Meta),
    "list": loud(list)([1, 2]),
    "tuple": loud(tuple)([1, 2]),
    "dict": loud(dict, [*HOOKS, "getattribute"])(labels=1),
    "keys": {loud()(): 1, "labels": 2},
    "string": loud(str)("a"),
    "number": loud(int)(3),
    "array": np.arange(12).view(loud(np.ndarray, ["len", "getitem", "iter", "getattribute"])),
    "objects": np.array([loud(hooks=["repr", "eq", "int"])()] * 12),
    "generator": rows(),
    "default dict": collections.defaultdict(lambda: 0),
    "chain map": collections.ChainMap(loud(dict)()),
    "mapping proxy": types.MappingProxyType(loud(dict)()),
    "sampler": BatchSampler(SequentialSampler(loud(list)([1, 2])), 2, False),
    "subset": Subset(loud(list)([1, 2]), loud(list)([0])),
    "tensor": labels.as_subclass(Subclass),
    "tensor dataset": TensorDataset(labels.as_subclass(Subclass)),
    "layer": loud(nn.Identity, ["repr", "len", "bool", "getattribute"])(),
}
"""
# Each fails with `odd` in the failing frame, on the trail of the bad value, or as the operand itself.
FAILURES = [
    "F.cross_entropy(nn.Linear(2, 3)(features), labels if always else odd)",
    "F.cross_entropy(nn.Linear(2, 3 if always else len(odd))(features), labels if always else odd.labels[0])",
    "F.cross_entropy(nn.Linear(2, 3)(features), labels if always else torch.tensor(odd['labels']) + odd.shape[0])",
    "nn.Linear(5 if always else odd.shape[1], 3)(features if always else odd[0])",
    "nn.Linear(2, 3)(features.double() if always else odd.float())",
    "nn.Linear(2, 3).load_state_dict({'module.weight': odd})",
    "next(iter(DataLoader([torch.ones(2), torch.ones(3)] if always else odd, batch_size=2)))",
    "raise RuntimeError('CUDA out of memory. Tried to allocate 2.00 GiB', odd)",
]


@pytest.fixture
def kernel():
    with Kernel(arguments=SHORT_TRACEBACKS) as kernel:
        kernel.cells("%load_ext dltriage", IMPORTS, DATA)
        yield kernel


def rules_in(kernel, cell):
    result = kernel.cell(cell)
    assert result.error, "the cell has to fail"
    assert "Error in callback" not in result.text, result.messages[-1]["content"]
    reports = [card["application/vnd.dltriage.report+json"] for card in result.cards]
    return [finding["rule"] for report in reports for finding in report["findings"]]


def test_no_method_or_property_of_the_users_is_run(kernel):
    kernel.cells("%config DLTriage.widgets = False", AWKWARD, SPY, "always = True")
    for name in kernel.value("list(awkward)"):
        kernel.cells(f"odd = awkward[{name!r}]")
        found = [rules_in(kernel, f"def step(odd):\n    {line}\nstep(odd)") for line in FAILURES]
        assert found[0], name
    assert kernel.value("sorted(set(entered))") == []
    assert kernel.value("[list(awkward['generator']), len(awkward['default dict'])]") == [[0, 1, 2], 0]


def test_an_error_class_of_the_users_is_not_asked_anything(kernel):
    kernel.cells(AWKWARD, SPY, "Failed = loud(RuntimeError, ['str', 'repr', 'bool', 'eq', 'hash'])")
    cell = f"try:\n    {ON_THE_CPU}\nexcept IndexError as error:\n    raise Failed('in step 3') from error"
    assert rules_in(kernel, cell) == ["label-offset"]
    assert rules_in(kernel, "try:\n    raise Failed()\nexcept Failed as error:\n    raise KeyError from error") == []
    assert kernel.value("sorted(set(entered))") == []


UNUSUAL = {
    "meta": "torch.ones(12, 2, device='meta')",
    "sparse": "features.to_sparse()",
    "compressed": "features.to_sparse_csr()",
    "nested": "torch.nested.nested_tensor([features, features[:3]])",
    "quantised": "torch.quantize_per_tensor(features, 0.1, 0, torch.qint8)",
    "mkldnn": "features.to_mkldnn()",
    "complex": "features.cfloat().conj()",
    "bfloat16": "features.bfloat16()",
    "uninitialised": "nn.parameter.UninitializedParameter()",
    "empty": "torch.ones(0, 2)",
    "freed": "(lambda x: [x.untyped_storage().resize_(0), x][1])(torch.ones(12, 200_000))",
}


@pytest.mark.parametrize("kind", UNUSUAL)
def test_unusual_tensors_cost_no_more_than_the_card(kernel, kind):
    kernel.cells(f"odd = {UNUSUAL[kind]}", "always = True")
    for line in FAILURES:
        rules_in(kernel, line)
    for line in ("nn.Linear(5, 3)(odd)", "odd.view(5, 5)", "nn.Embedding(2, 2)(odd)", "F.nll_loss(features[:5], odd)"):
        assert not [rule for rule in rules_in(kernel, line) if rule.startswith("label-") and "dtype" not in rule]
    assert rules_in(kernel, f"odd\n{ON_THE_CPU}") == ["label-offset"]


def test_a_tensor_of_two_gigabytes_is_not_copied(kernel):
    peak = "resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024"
    kernel.cells("import resource\nids = torch.ones(1, 2**28, dtype=torch.long)\nids[0, 0] = 9")
    before = kernel.value(peak)
    assert rules_in(kernel, "F.embedding(ids, torch.ones(5, 1))")
    assert rules_in(kernel, "nn.Linear(5, 3)(ids)")
    assert kernel.value(peak) - before < 2**29


def test_a_thousand_frames(kernel):
    kernel.cells(
        "import sys; sys.setrecursionlimit(3000)",
        f"def down(n, labels):\n    return down(n - 1, labels) if n else {ON_THE_CPU}",
    )
    assert rules_in(kernel, "down(1000, labels)")[0].startswith("label-")
    assert rules_in(kernel, "def forever(x):\n    return forever(x + 1)\nforever(features)") == []


def test_errors_that_are_each_others_cause(kernel):
    kernel.cells("%xmode Context")  # IPython 7's shorter modes follow the circle for ever
    cell = f"""
        try:
            {ON_THE_CPU}
        except IndexError as first:
            first.__cause__ = later = ValueError("bad batch")
            raise later from first"""
    assert rules_in(kernel, cell) == ["label-offset"]


@pytest.mark.skipif(sys.version_info < (3, 11), reason="groups of errors came with Python 3.11")
@pytest.mark.parametrize("fault", [ON_THE_CPU, f"{FAULT}.item()"])
def test_an_error_within_a_group(kernel, fault):
    kernel.cells(
        MODEL,
        f"""
        def collect(*steps):
            errors = []
            for step in steps:
                try:
                    step()
                except Exception as error:
                    errors.append(error)
            raise ExceptionGroup("all", [errors[0], ExceptionGroup("inner", errors[1:])])
        def train():
            return {fault}""",
    )
    assert rules_in(kernel, "collect(lambda: 1 / 0, train)")
    cause(kernel.rerun(), confidence="likely")  # no patch gets this cell through


@pytest.mark.extended
def test_five_thousand_cells_of_history(kernel):
    cells = "[f'step_{at % 50} = stars.sum() + {at}' for at in range(5000)]"
    kernel.value(f"len([get_ipython().run_cell(cell, store_history=True).success for cell in {cells}])")
    assert rules_in(kernel, ON_THE_CPU) == ["label-offset"]
    assert kernel.report()["notes"] == []
    fail(kernel, MODEL, f"{FAULT}.item()")
    assert cause(kernel.rerun())["patches"][0]["verified"]


def test_chinese_names_and_a_folder_with_spaces(kernel):
    folder = kernel.folder / "我的 项目 (v2)"
    folder.mkdir()
    (folder / "数据.py").write_text(
        'import torch\n名称 = "星级"; 标签 = torch.tensor([1, 2, 3] * 4)  # 评分\n', "utf-8"
    )
    fail(
        kernel,
        f"import os, sys; os.chdir({str(folder)!r}); sys.path.insert(0, os.getcwd())",
        "from 数据 import 标签\n模型 = nn.Linear(2, 3).cuda()",
        '说明 = "损失"; 损失 = F.cross_entropy(模型(features.cuda()), 标签.cuda()).item()',
    )
    [edit] = (patch := cause(kernel.rerun())["patches"][0])["edits"]
    assert (edit["path"], patch["verified"]) == (str(folder / "数据.py"), True)
    assert '名称 = "星级"; 标签 = torch.tensor([1, 2, 3] * 4) - 1  # 评分' in edit["difference"]["hunks"][0]["added"]


@pytest.mark.parametrize("stall", ["time.sleep(600)", "while True: pass"])
def test_when_time_runs_out_the_card_shows_what_is_known(kernel, stall):
    kernel.cells(
        f"""
        import signal, time, dltriage.mismatch.case, dltriage.causes.catalogue
        dltriage.mismatch.case.LOOKING_SECONDS = 0.5
        def stall(self, case):
            {stall}
        first = dltriage.causes.catalogue.all_rules()[0]
        first.check, handler = stall, signal.getsignal(signal.SIGALRM)"""
    )
    assert rules_in(kernel, ON_THE_CPU)
    report = kernel.report()
    assert "ran out of time" in report["notes"][0]
    assert (report["findings"][0]["confidence"], report["findings"][0]["patches"]) == ("likely", [])
    assert kernel.value("[signal.getitimer(signal.ITIMER_REAL), signal.getsignal(signal.SIGALRM) is handler]") == [
        [0, 0],
        True,
    ]
    assert cause(kernel.rerun(device=report["suggested_rerun"]))["patches"]


def test_the_users_own_alarm_is_left_alone(kernel):
    kernel.cells("import signal\nsignal.signal(signal.SIGALRM, print)\nsignal.alarm(1000)")
    assert rules_in(kernel, ON_THE_CPU) == ["label-offset"]
    assert kernel.value("[signal.alarm(0) > 500, signal.getsignal(signal.SIGALRM) is print]") == [True, True]
