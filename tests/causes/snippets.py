"""Code that the examples of several topics share."""

TRAIN = """
m, x = nn.Linear(2, 2), torch.rand(4, 2)
y, optimizer = torch.zeros(4).long(), torch.optim.SGD(m.parameters(), 0.1)
---
"""
CHAT_GPT2 = """
tokenizer = bert_tokenizer("a b c")
tokenizer.chat_template = "{% for message in messages %}{{ message['content'] }} {% endfor %}"
model = hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=8, n_positions=8, n_embd=8, n_layer=1, n_head=1))
---
"""


def net(init, forward, call):
    """A model in one cell, and its use in the next."""
    lines = [
        "class Net(nn.Module):",
        "    def __init__(self):",
        "        super().__init__()",
        *(f"        {line}" for line in init.split("; ")),
        "    def forward(self, x):",
        *(f"        {line}" for line in forward.split("; ")),
        "net = Net()",
    ]
    return "\n".join([*lines, "---", call])


LOSS_OF_NET = "F.cross_entropy(net(torch.ones({})), torch.zeros({}).long())"


def trains(columns, model="BertForSequenceClassification", trainer="", config="", arguments="", steps=""):
    return f"""
import datasets
tokenizer = bert_tokenizer("a b c")
data = datasets.Dataset.from_dict({columns}){steps}
model = hf.{model}(hf.BertConfig(vocab_size=9, **SMALL{config}))
---
settings = hf.TrainingArguments("out", max_steps=1, save_strategy="no", report_to="none"{arguments})
trainer = hf.Trainer(model, settings, train_dataset=data{trainer})
trainer.train()"""
