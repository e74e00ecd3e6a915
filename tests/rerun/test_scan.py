"""The fast scan runs the real loop in the real order, without weights, and blames nothing of its own making."""

import pytest

from tests.support.notebook import cause, evidence, fail, notes
from tests.support.versions import is_met

# One label in 96 is junk. Where it is met, and in which rows, is logged by the real run.
ROWS = """
class Rows(torch.utils.data.Dataset):
    def __len__(self): return 96
    def __getitem__(self, i): return torch.full((4,), float(i)), 7 if i == 61 else [0, 1, 2][i % 3]
"""
NET = "nn.Sequential(nn.Linear(4, 600), nn.Dropout(), nn.BatchNorm1d(600), nn.Linear(600, 3))"
LOOP = """
optimizer = torch.optim.AdamW(model.parameters())
for epoch in range(3):
    for step, (x, y) in enumerate(DataLoader(data, 4, shuffle=True), 1):
        x, y = x.cuda(), y.cuda()
        loss = F.cross_entropy(model(x), y)
        assert torch.isfinite(loss)
        optimizer.zero_grad()
        loss.backward()
        norm = sum(weight.grad.norm() for weight in model.parameters())
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        print(f"{loss:.3f}", norm.item(), (model(x).argmax(1) == y).float().mean().cpu().numpy())
"""
SMALL = "vocab_size=50, hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32"
LLAMA = f"import transformers as hf\nconfig = hf.LlamaConfig({SMALL})"
# Weights that do not fit under this limit, which leaves room for the imports.
LIMIT = "%config DLTriage.rerun_memory = 1.2"
HUGE = "nn.Sequential(nn.Linear(4, 9500), nn.Linear(9500, 9500), nn.Linear(9500, 3))"


def scanned(report, rule="junk-rows", confidence="confirmed"):
    finding = cause(report, rule, confidence)
    assert report["reruns"][-1]["scanned"], report["reruns"]
    return finding


def where_it_failed(kernel):
    return "In batch {} of pass {} over the data, from dataset row 61.".format(*kernel.value("[step, epoch + 1]"))


@pytest.mark.parametrize(
    "model", [f"model = {NET}.cuda()", f"model = {NET}\nnn.init.trunc_normal_(model[0].weight, std=0.02)\nmodel.cuda()"]
)
def test_the_order_holds_when_the_model_is_built_in_the_failing_cell(kernel, model):
    fail(kernel, ROWS, "data = Rows()", model + LOOP)
    assert evidence(scanned(kernel.rerun()), "When") == where_it_failed(kernel)


def test_a_later_epoch_and_the_same_answer_in_full(kernel):
    late = ROWS.replace("if i == 61", "if i == 61 and epoch == 2")
    fail(kernel, late, f"data, model = Rows(), {NET}.cuda()", LOOP)
    assert evidence(scanned(kernel.rerun()), "When") == where_it_failed(kernel)
    report = kernel.rerun("--full")
    assert not report["reruns"][-1]["scanned"]
    assert evidence(cause(report, "junk-rows"), "When") == where_it_failed(kernel)


def test_progress_shows_steps_rate_and_time_left(kernel):
    slow = LOOP.replace("optimizer.step()", "optimizer.step(); time.sleep(0.05)").replace("True", "False")
    fail(kernel, "import time\n%config DLTriage.widgets = False", ROWS, f"data, model = Rows(), {NET}.cuda()", slow)
    lines = [bundle.get("text/plain", "") for bundle in kernel.run("%dltriage rerun cpu").bundles]
    assert any("Scanning In" in line and "steps/s" in line and "s left in this pass" in line for line in lines), lines


KEPT = """
for step, (x, y) in enumerate(DataLoader(Rows(), 4, shuffle=SHUFFLE), 1):
    assert os.getpid() == kernel_pid or (steps := steps + 1) <= MOST
    CHANGE
    F.cross_entropy(model(x.cuda()), y.cuda()).item()
"""


def kept(kernel, most, change="pass", shuffle="False", rows=ROWS):
    setup = f"import os\nkernel_pid, epoch, MOST, SHUFFLE = os.getpid(), 0, {most}, {shuffle}\nmodel = {NET}.cuda()"
    fail(kernel, rows, setup, "steps = 0" + KEPT.replace("CHANGE", change))
    return kernel.rerun()


def test_a_batch_that_is_still_in_memory_is_tried_first(kernel):
    assert evidence(scanned(kept(kernel, most=3, shuffle="True")), "When") == where_it_failed(kernel)


def test_a_kept_batch_that_is_far_into_slow_data(kernel):
    slow = ROWS.replace("return torch", "return __import__('time').sleep(0.06 * (i < 60)) or torch")
    finding = scanned(kept(kernel, most=1, rows=slow))
    assert "left in your kernel's memory" in evidence(finding, "When")
    assert "affected: 61" in evidence(finding, "All data")


def test_a_kept_batch_that_the_loop_has_changed_is_not_used(kernel):
    report = kept(kernel, most=99, change="lower(y)", rows=ROWS + "def lower(labels): labels[labels > 2] -= 1")
    assert "holds 6 in" in evidence(report["findings"][0], "Found")


@pytest.mark.parametrize(
    "fault",
    [
        "table[model(x).argmax(1)].sum().item()",
        "picked = model(x).argmax(1).tolist()\ntable[torch.tensor(picked).cuda() - 4 * (picked[0] == 0)].sum().item()",
        "kept = x[model(x)[:, 0] < 0.2]\nkept[torch.tensor([2]).cuda()].sum().item()",
    ],
)
def test_it_switches_to_real_arithmetic_where_values_matter(kernel, fault):
    setup = "x, table, model = torch.ones(2, 4).cuda(), torch.ones(2).cuda(), nn.Linear(4, 3).cuda()"
    fail(kernel, setup + "\nnn.init.zeros_(model.weight)\nmodel.bias.data.copy_(torch.tensor([0, 0, 1.0]))", fault)
    report = kernel.rerun()
    assert (report["reruns"][-1]["outcome"], report["reruns"][-1]["scanned"]) == ("reproduced", False)
    assert "holds 2 in" in evidence(report["findings"][0], "Found")


def test_a_model_too_large_for_real_arithmetic(kernel):
    loop = "for x, y in DataLoader(Rows(), 48):\n    x, y = x.cuda(), y.cuda()\n    out = model(x)\n    "
    loop += "F.one_hot(out.argmax(1), 3)\n    F.cross_entropy(out, y).item() < 0 and out.backward()"
    fail(kernel, LIMIT, ROWS, f"with torch.device('cuda'): model = {HUGE}", loop)
    report = kernel.rerun()
    assert "row 61" in evidence(scanned(report), "When")
    assert "were not checked" in notes(report)
    report = kernel.rerun("--full")
    assert report["reruns"][-1]["outcome"] == "not-possible"
    assert "needs about 1.3 GiB" in notes(report)


def test_a_patch_for_a_large_model_is_verified_by_a_scan(kernel):
    data = "stars = np.array([1, 2, 3] * 4)\nlabels = torch.tensor(stars)"
    fault = "F.cross_entropy(model(torch.ones(12, 4).cuda()), labels.cuda()).item()"
    fail(kernel, data, f"with torch.device('cuda'): model = {HUGE}", fault)
    [patch] = scanned(kernel.rerun(), "label-offset")["patches"][:1]
    assert patch["verified"]
    assert "in a scan" in patch["verification"]


# In the rerun, the bad id is only there if no weight has memory of its own.
BAD_TOKEN = """
is_placeholder = os.getpid() == kernel_pid or max(w.untyped_storage().nbytes() for w in model.parameters()) < 9
model(torch.tensor([[1, 2, 50 * is_placeholder]]).cuda()).logits.sum().item()
"""
DTYPE = "dtype" if is_met("transformers>=4.56") else "torch_dtype"
LOADS = {
    "a constructor": "model = hf.AutoModelForCausalLM.from_config(config)",
    "from_pretrained": f"model = hf.AutoModelForCausalLM.from_pretrained('saved', {DTYPE}=torch.bfloat16)",
    "a state dict": "model = hf.LlamaForCausalLM(config)\nmodel.load_state_dict(torch.load('saved.pt'), assign=True)",
    "safetensors": "from safetensors.torch import load_file\nmodel = hf.LlamaForCausalLM(config)\n"
    "model.load_state_dict(load_file('saved/model.safetensors'))",
    "PEFT": "import peft\nmodel = peft.prepare_model_for_kbit_training(hf.LlamaForCausalLM.from_pretrained('saved'))\n"
    "model = peft.get_peft_model(model, peft.LoraConfig(task_type='CAUSAL_LM'))",
    # The kernel's GPU may lack these too, so only the rerun asks for them.
    "4 bits and FlashAttention": "quantised = hf.BitsAndBytesConfig(load_in_4bit=True)\n"
    "asked = dict(device_map={'': 0}, quantization_config=quantised, attn_implementation='flash_attention_2')\n"
    "model = hf.AutoModelForCausalLM.from_pretrained('saved', **asked if os.getpid() != kernel_pid else {})",
    "a quantised file": "model = hf.AutoModelForCausalLM.from_pretrained(\n"
    "'saved' if os.getpid() == kernel_pid else 'packed')",
}


@pytest.mark.parametrize("load", LOADS.values(), ids=LOADS)
def test_no_weights_are_loaded(kernel, load):
    if "BitsAndBytesConfig" in load and not is_met("transformers>=5"):
        pytest.skip("needs transformers>=5: before it, the config alone asks for bitsandbytes")
    kernel.cells(LLAMA, "import os\nkernel_pid = os.getpid()")
    kernel.value(
        "[(made := hf.LlamaForCausalLM(config)).save_pretrained('saved'), torch.save(made.state_dict(), 'saved.pt'), "
        f"hf.LlamaConfig({SMALL}, quantization_config=dict(quant_method='gptq', bits=4)).save_pretrained('packed')]"
    )
    fail(kernel, load + "\nmodel = model.cuda()", BAD_TOKEN)
    report = kernel.rerun()
    assert report["reruns"][-1]["scanned"], report["reruns"]
    assert "holds 50 in 1 of 3" in evidence(report["findings"][0], "Found")


TRAINERS = {
    "Trainer": f"""
        import transformers as hf
        class Texts(Rows):
            def __getitem__(self, i): return dict(input_ids=torch.arange(4), labels=super().__getitem__(i)[1])
        class Counter(hf.TrainerCallback):
            def on_step_begin(self, args, state, control, **_): seen[:] = [state.global_step]
        hf.BertModel(hf.BertConfig({SMALL})).save_pretrained("saved")
        ---
        model = hf.BertForSequenceClassification.from_pretrained("saved", num_labels=3)
        settings = hf.TrainingArguments("out", per_device_train_batch_size=4, save_steps=2, logging_steps=1)
        hf.Trainer(model, settings, train_dataset=Texts(), callbacks=[Counter()]).train()""",
    "Lightning": f"""
        import lightning as L
        class Task(L.LightningModule):
            def __init__(self):
                super().__init__()
                self.net = {NET}
            def training_step(self, batch, index):
                seen[:] = [index]
                loss = F.cross_entropy(self.net(batch[0]), batch[1])
                self.log("loss", loss.item())
                return loss
            def configure_optimizers(self): return torch.optim.Adam(self.parameters())
        ---
        L.Trainer(accelerator="gpu", logger=False).fit(Task(), DataLoader(Rows(), 4, shuffle=True))""",
    "ignite": f"""
        from ignite.engine import Events, create_supervised_trainer
        ---
        model = {NET}.cuda()
        engine = create_supervised_trainer(model, torch.optim.Adam(model.parameters()), F.cross_entropy, "cuda")
        engine.add_event_handler(Events.ITERATION_STARTED, lambda: seen.__setitem__(0, engine.state.iteration - 1))
        engine.run(DataLoader(Rows(), 4, shuffle=True))""",
}


@pytest.mark.parametrize("cells", TRAINERS.values(), ids=TRAINERS)
def test_trainers_are_scanned_in_their_order(kernel, cells):
    fail(kernel, ROWS, "seen = [0]", *cells.split("        ---"))
    expected = f"In batch {kernel.value('seen[0]') + 1} of pass 1 over the data, from dataset row 61."
    assert evidence(scanned(kernel.rerun()), "When") == expected


def test_persistent_workers_keep_their_order_in_a_later_epoch(kernel):
    loop = """
    loader = DataLoader(TensorDataset(torch.arange(96)), 8, shuffle=True, num_workers=1, persistent_workers=True)
    for epoch in range(3):
        for step, (ids,) in enumerate(loader, 1):
            ids = ids.cuda()
            table(ids + (ids == 61) * (epoch == 2) * 99).sum().item()
    """
    fail(kernel, "table = nn.Embedding(96, 2).cuda()", loop)
    assert f"`step = {kernel.value('step')}`" in evidence(kernel.rerun()["findings"][0], "When")


def test_lazy_layers_and_early_stopping_need_no_real_arithmetic(kernel):
    loop = """
    best, data = 9, Rows()
    for epoch in range(4):
        losses = [F.cross_entropy(model(x.cuda()), y.cuda()).item() for x, y in DataLoader(data, 48)]
        if sum(losses) >= best and os.getpid() != kernel_pid:
            break
        best = sum(losses)
    """
    model = "import os\nkernel_pid, model = os.getpid(), nn.Sequential(nn.LazyLinear(3), nn.Linear(3, 3)).cuda()"
    fail(kernel, ROWS.replace("if i == 61", "if i == 61 and epoch == 3"), model, loop)
    assert "batch 2 of pass 4" in evidence(scanned(kernel.rerun()), "When")


LONG = """
import os
kernel_pid, steps = os.getpid(), 0
labels = torch.arange(1200) % 3
{fault}
data, model = torch.utils.data.TensorDataset(torch.ones(1200, 4), labels), nn.Linear(4, 3).cuda()
"""
LONG_LOOP = """
for epoch in range(2):
    for step, (x, y) in enumerate(DataLoader(data, 4, shuffle=True, num_workers={workers}), 1):
        assert os.getpid() == kernel_pid or (steps := steps + 1) <= {most}
        x, y = x.cuda(), y.cuda()
        {change}
        F.cross_entropy(model(x), y).item()
"""


@pytest.mark.parametrize("workers", [0, 1])
def test_a_long_pass_gives_steps_only_to_batches_with_new_values(kernel, workers):
    fail(kernel, LONG.format(fault="labels[61] = 7"), LONG_LOOP.format(most=6, change="", workers=workers))
    finding = kernel.rerun()["findings"][0]
    assert kernel.value("step") > 20
    assert evidence(finding, "When") == where_it_failed(kernel)
    assert "affected: 61" in evidence(finding, "All data")


@pytest.mark.parametrize(
    "change", ["y += 5 * (step == 200)", "y += 5 * (step == 4)", "y += 5 * (torch.rand(()).item() < 0.004)"]
)
def test_a_fault_that_the_batch_does_not_show_gets_every_step(kernel, change):
    fail(kernel, LONG.format(fault="torch.manual_seed(0)"), LONG_LOOP.format(most=600, change=change, workers=0))
    when = evidence(kernel.rerun()["findings"][0], "When")
    assert "`epoch = {}` and `step = {}`".format(*kernel.value("[epoch, step]")) in when


def test_a_late_sample_of_another_size_is_found_without_the_steps_before_it(kernel):
    rows = "data = [(torch.ones(4 + (at == 1001)), 0) for at in range(1200)]"
    loop = LONG_LOOP.format(most=6, change="", workers=0).replace("True", "False")
    kernel.cells(LONG.format(fault=""), rows)
    assert kernel.cell(loop).error == "RuntimeError"
    report = kernel.rerun()
    assert report["reruns"][-1]["scanned"]
    assert "dataset row 1001" in evidence(report["findings"][0], "Samples")


def test_what_the_skipped_steps_would_have_built_is_not_blamed(kernel):
    gathering = """
        def check():
            kept = torch.cat([y.cuda() for _, y in DataLoader(data, 4)])
            kept[torch.tensor([900]).cuda()].sum().item()
            kept[torch.tensor([1200]).cuda()].sum().item()
        check()"""
    fail(kernel, LONG.format(fault=""), gathering)
    assert "holds 1200" in evidence(kernel.rerun()["findings"][0], "Found")
