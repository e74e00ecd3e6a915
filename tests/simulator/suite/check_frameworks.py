"""Transformers, Lightning and Ignite on the simulated GPU, in a real kernel."""

import os

import pytest
from harness import ASSERT
from jupyter_client.manager import start_new_kernel

CELLS = {
    "imports": """
import torch, transformers as T, lightning as L, ignite.engine, ignite.metrics, torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset
small = dict(vocab_size=20, hidden_size=8, num_hidden_layers=1, num_attention_heads=2, max_position_embeddings=32)
ids = torch.randint(3, 20, (8, 6))
loader = DataLoader(TensorDataset(torch.randn(8, 4), torch.randint(3, (8,))), 4, num_workers=1, pin_memory=True)
""",
    "transformers": """
for model in (T.BertForMaskedLM(T.BertConfig(**small)), T.RobertaForMaskedLM(T.RobertaConfig(**small)),
              T.GPT2LMHeadModel(T.GPT2Config(**small, bos_token_id=0, eos_token_id=1))):
    optimizer, losses = torch.optim.AdamW(model.cuda().parameters(), 0.01), []
    for _ in range(8):
        losses.append(model(ids.cuda(), attention_mask=(ids > 3).cuda(), labels=ids.cuda()).loss)
        optimizer.zero_grad(); losses[-1].backward(); optimizer.step()
    assert losses[-1].is_cuda and losses[-1] < losses[0]
""",
    "generate": """
for how in ({}, {"do_sample": True, "top_p": 0.9}, {"num_beams": 2}):
    assert model.eval().generate(ids.cuda(), max_new_tokens=4, **how).is_cuda
""",
    "trainer": """
rows = [{"input_ids": row, "labels": int(row[0]) % 2} for row in ids]
for precision in ({}, {"fp16": True}, {"bf16": True}):
    arguments = T.TrainingArguments("out" + "".join(precision), max_steps=3, save_steps=2, report_to=[], **precision)
    trainer = T.Trainer(T.BertForSequenceClassification(T.BertConfig(**small)), arguments,
                        train_dataset=rows, eval_dataset=rows)
    trainer.train(); trainer.evaluate(); trainer.train(resume_from_checkpoint=arguments.output_dir + "/checkpoint-2")
    assert trainer.model.device.type == "cuda"
""",
    "lightning": """
class Net(L.LightningModule):
    def __init__(self):
        super().__init__(); self.layer = torch.nn.Linear(4, 3)
    def training_step(self, batch):
        assert batch[0].is_cuda and self.layer.weight.is_cuda
        self.log("loss", loss := F.cross_entropy(self.layer(batch[0]), batch[1]), on_epoch=True)
        return loss
    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())
for precision in ("32", "16-mixed"):
    L.Trainer(accelerator="auto", max_epochs=2, precision=precision).fit(Net(), loader)
""",
    "ignite": """
net = torch.nn.Linear(4, 3).cuda()
ignite.engine.create_supervised_trainer(net, torch.optim.SGD(net.parameters()), F.cross_entropy, "cuda").run(loader, 2)
evaluator = ignite.engine.create_supervised_evaluator(net, {"accuracy": ignite.metrics.Accuracy()}, "cuda")
assert 0 <= evaluator.run(loader).metrics["accuracy"] <= 1
""",
    "fault": "model(ids.cuda() + 20)",
    "after": "import time; time.sleep(0.5); net.weight.cpu()",
}


@pytest.fixture(scope="module")
def kernel_errors(tmp_path_factory):
    """Run CELLS in a real ipykernel; give the traceback of each, and all that went to stderr."""
    environment = {**os.environ, "HF_HUB_OFFLINE": "1"}
    del environment["PYTEST_CURRENT_TEST"]  # with it, ipykernel does not forward descriptor 2
    manager, client = start_new_kernel(cwd=tmp_path_factory.mktemp("kernel"), env=environment)
    errors, outputs = {}, []
    try:
        for name, cell in CELLS.items():
            reply = client.execute_interactive(cell, timeout=300, stop_on_error=False, output_hook=outputs.append)
            errors[name] = "\n".join(reply["content"].get("traceback", []))
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    streams = (output["content"] for output in outputs if output["content"].get("name") == "stderr")
    return {**errors, "stderr": "".join(stream["text"] for stream in streams)}


@pytest.mark.parametrize("name", CELLS)
def test_in_a_real_kernel(name, kernel_errors):
    if name in ("fault", "after"):
        assert ASSERT in kernel_errors[name] and "simcuda" not in kernel_errors[name]
        assert "vectorized_gather_kernel: block" in kernel_errors["stderr"]
    else:
        assert not kernel_errors[name], kernel_errors[name]
