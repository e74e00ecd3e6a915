"""Notebooks that have the GPU written into them, and the trainers that people use."""

import pytest

from tests.support.notebook import DATA, FAILING, MODEL, cause, evidence, fail, notes

pytestmark = pytest.mark.kernel
LOADER = "loader = DataLoader(TensorDataset(features, labels), batch_size=2)"


def test_hard_coded_cuda(kernel):
    fail(
        kernel,
        DATA,
        """
        assert torch.cuda.is_available()
        if not torch.cuda.is_available() or torch.cuda.device_count() < 1:
            raise SystemExit("no GPU")
        torch.cuda.set_device(0)
        torch.cuda.manual_seed_all(0)
        device = torch.device("cuda:0")
        model = nn.Linear(2, 3, device="cuda:0")
        bias = torch.zeros(3, device=device)
        noise = torch.Generator(device="cuda")
        name = torch.cuda.get_device_name(0)""",
        """
        loader = DataLoader(TensorDataset(features, labels), batch_size=2, pin_memory=True)
        optimizer, scaler = torch.optim.AdamW(model.parameters()), torch.amp.GradScaler("cuda")
        for x, y in loader:
            x = x.pin_memory().to(0, non_blocking=True) + torch.rand(2, device=device, generator=noise)
            assert x.is_cuda and name
            with torch.autocast("cuda", dtype=torch.float16):
                loss = F.cross_entropy(model(x) + bias, y.cuda())
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            torch.cuda.synchronize()
            torch.cuda.empty_cache()""",
    )
    finding = cause(kernel.rerun())
    assert "batch 2 of pass 1 over the data, from dataset row 2" in evidence(finding, "When")
    assert finding["patches"][0]["verified"] is True


def test_the_older_amp_interface_and_a_checkpoint_saved_on_the_gpu(kernel):
    fail(
        kernel,
        DATA,
        "torch.save(nn.Linear(2, 3).cuda().state_dict(), 'weights.pt')",
        "model = nn.Linear(2, 3).to('cuda')\nmodel.load_state_dict(torch.load('weights.pt'))",
        """
        scaler = torch.cuda.amp.GradScaler()
        with torch.cuda.amp.autocast():
            loss = F.cross_entropy(model(features.cuda()), labels.cuda())
        scaler.scale(loss).item()""",
    )
    cause(kernel.rerun())


def test_the_process_is_fresh_and_blocking(kernel):
    fail(
        kernel,
        DATA,
        MODEL,
        "import os\nkernel_pid = os.getpid()",
        """
        blocking = os.getpid() == kernel_pid or os.environ["CUDA_LAUNCH_BLOCKING"] == "1"
        target = labels if blocking else labels * 0
        F.cross_entropy(model(features.cuda()), target.cuda()).item()""",
    )
    assert kernel.rerun()["reruns"][0]["outcome"] == "reproduced"


def test_transformers_trainer(kernel):
    fail(
        kernel,
        """
        import transformers as hf
        moods = ["bad", "fair", "good"]
        rows = [{"input_ids": [1, 2], "label": label} for label in [0, 1] * 5 + [2] + [0, 1, 2] * 3]
        sizes = dict(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
        model = hf.BertForSequenceClassification(hf.BertConfig(vocab_size=9, num_labels=2, **sizes))""",
        """
        settings = hf.TrainingArguments("out", per_device_train_batch_size=2, fp16=True, save_steps=1, report_to="none")
        hf.Trainer(model, settings, train_dataset=rows).train()""",
    )
    saved = sorted(kernel.folder.rglob("*"))
    finding = cause(kernel.rerun(), "head-too-small", "likely")
    assert "4 of 20 rows" in evidence(finding, "All data")
    assert finding["patches"][0]["verified"] is True
    assert sorted(kernel.folder.rglob("*")) == saved


def test_lightning(kernel):
    fail(
        kernel,
        DATA,
        LOADER,
        """
        import lightning as L
        class Net(L.LightningModule):
            def __init__(self):
                super().__init__()
                self.head = nn.Linear(2, 3)
            def training_step(self, batch, index):
                return F.cross_entropy(self.head(batch[0]), batch[1])
            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), 0.1)""",
        "L.Trainer(accelerator='gpu', devices=[0], precision='16-mixed', max_epochs=1).fit(Net(), loader)",
    )
    logs = sorted(kernel.folder.rglob("*"))
    finding = cause(kernel.rerun())
    assert "dataset row 2" in evidence(finding, "When")
    assert finding["patches"][0]["verified"] is True
    assert sorted(kernel.folder.rglob("*")) == logs


def test_ignite(kernel):
    fail(
        kernel,
        DATA,
        MODEL,
        LOADER,
        """
        from ignite.engine import create_supervised_trainer
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        trainer = create_supervised_trainer(model, optimizer, nn.CrossEntropyLoss(), device="cuda")""",
        "trainer.run(loader, max_epochs=2)",
    )
    finding = cause(kernel.rerun())
    assert finding["origins"][0]["cell"] == 3
    assert finding["patches"][0]["verified"] is True


def test_an_error_that_disagrees_with_the_assertion_is_not_the_cause(kernel):
    fail(
        kernel,
        DATA,
        MODEL,
        "import os\nkernel_pid = os.getpid()",
        FAILING.replace("features", "features[torch.arange(12) + 99 * (os.getpid() != kernel_pid)]"),
    )
    report = kernel.rerun()
    assert report["reruns"][0]["outcome"] == "different-error"
    assert report["findings"][0]["rule"] == "device-side-assert"
    assert "not taken as the cause" in notes(report)


def test_a_clean_run_proves_nothing(kernel):
    fail(
        kernel,
        DATA,
        MODEL,
        "import os\nkernel_pid = os.getpid()",
        "F.cross_entropy(model(features.cuda()), (labels * (os.getpid() == kernel_pid)).cuda()).item()",
    )
    report = kernel.rerun()
    assert report["reruns"][0]["outcome"] == "passed"
    assert "proves nothing" in notes(report)
    assert report["findings"][0]["confidence"] != "confirmed"
