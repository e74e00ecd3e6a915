"""What is given to a pretrained model, and how it is loaded."""

from tests.causes.example import Fires, Quiet

BERT = """
tokenizer = bert_tokenizer("a b c")
model = hf.BertForSequenceClassification(hf.BertConfig(vocab_size=8, **SMALL))
---
"""
GPT2 = """
tokenizer = bert_tokenizer("a b c")
tokenizer.chat_template = "{% for message in messages %}{{ message['content'] }} {% endfor %}"
model = hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=8, n_positions=8, n_embd=8, n_layer=1, n_head=1))
---
"""
SPEECH = """
sizes = dict(conv_dim=(4,), conv_stride=(5,), conv_kernel=(10,), num_conv_pos_embeddings=4, mask_time_prob=0)
config = hf.Wav2Vec2Config(vocab_size=6, num_conv_pos_embedding_groups=1, **sizes, **SMALL)
hf.Wav2Vec2ForCTC(config).save_pretrained("m")
tokenizer, extractor = bert_tokenizer("a b c"), hf.Wav2Vec2FeatureExtractor()
---
model = hf.Wav2Vec2ForCTC.from_pretrained("m")
---
"""
RESNET = "model = hf.ResNetModel(hf.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1])).eval()\n---\n"
SAVED = (
    'hf.BertForSequenceClassification(hf.BertConfig(vocab_size=8, num_labels=3, **SMALL)).save_pretrained("m")\n---\n'
)
LORA = """
import peft
build = lambda: nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
adapted = peft.get_peft_model(build(), peft.LoraConfig(r=1, target_modules=["0"]))
---
"""


def reads(*lines):
    body = "\n        ".join(lines)
    return f"""{BERT}class Texts(Dataset):
    def __len__(self):
        return 4
    def __getitem__(self, at):
        {body}
---
for batch in DataLoader(Texts(), batch_size=4):
    model(**batch)"""


def scales(model, then=""):
    return f"""
model = {model}
{then}
optimizer, scaler = torch.optim.SGD(model.parameters(), 0.1), torch.amp.GradScaler(init_scale=1)
---
with torch.autocast("cuda"):
    loss = model(torch.ones(2, 2, device="cuda")).sum()
scaler.scale(loss).backward()
scaler.step(optimizer)"""


ENCODE = 'tokenizer("a b", return_tensors="pt")'
INPUTS = [
    Fires(
        "sample-with-batch-axis",
        "fields of an encoding",
        reads(f"encoded = {ENCODE}", 'return {"input_ids": encoded["input_ids"], "labels": 0}'),
        "the model takes (4, 4)",
        "return_tensors",
        "encoded.update({key: value[0]",
    ),
    Fires(
        "sample-with-batch-axis",
        "returned as it is",
        reads(f"return {ENCODE}"),
        "extra axis of size 1",
        "return_tensors",
        "{key: value[0] for key, value in tokenizer(",
    ),
    Fires(
        "sample-with-batch-axis",
        "one field has lost it already",
        reads(f"e = {ENCODE}", 'return {"input_ids": e["input_ids"], "attention_mask": e["attention_mask"][0]}'),
        "extra axis of size 1",
        "return_tensors",
        None,
    ),
    Quiet("sample-with-batch-axis", "an axis added by hand", BERT + "model(torch.ones(4, 1, 3).long())"),
    Fires(
        "encoding-as-tensor",
        "given to a model",
        f"{BERT}inputs = {ENCODE}\nmodel(inputs)",
        "`inputs` is a `BatchEncoding`",
        "model(inputs)",
        "model(**inputs)",
    ),
    Fires(
        "encoding-as-tensor",
        "a chat whose ids are used afterwards",
        GPT2
        + 'ids = tokenizer.apply_chat_template([{"role": "user", "content": "a"}], return_tensors="pt", '
        + "return_dict=True)\nmodel.generate(ids, max_new_tokens=1)[0, ids.shape[1] :]",
        "not a tensor",
        "generate",
        "return_dict=False",
    ),
    Quiet("encoding-as-tensor", "lists", BERT + 'model(**tokenizer(["a b"]))'),
    Fires(
        "labels-not-aligned",
        "an answer as the labels",
        f'{GPT2}answer = tokenizer("c", return_tensors="pt").input_ids\nmodel({ENCODE}.input_ids, labels=answer)',
        "The labels are 3 long, but the input has 4 tokens",
        "answer = ",
        None,
    ),
    Fires(
        "labels-not-aligned",
        "labels for words",
        "model = hf.BertForTokenClassification(hf.BertConfig(vocab_size=8, **SMALL))\n---\n"
        + "tags = torch.zeros(2, 3).long()\nmodel(torch.ones(2, 5).long(), labels=tags)",
        "word_ids()",
        "tags = ",
        None,
    ),
    Quiet(
        "labels-not-aligned", "another batch", GPT2 + "model(torch.ones(2, 4).long(), labels=torch.ones(3, 4).long())"
    ),
    Fires(
        "picture-layout",
        "channels last",
        RESNET + "pictures = torch.rand(2, 16, 16, 3)\nmodel(pixel_values=pictures)",
        "3 channels last",
        "model(",
        "pictures.permute(0, 3, 1, 2)",
    ),
    Fires(
        "picture-layout", "one picture", RESNET + "model(torch.rand(3, 16, 16))", "batch axis", "model(", "unsqueeze(0)"
    ),
    Fires("picture-layout", "gray", RESNET + "model(torch.rand(2, 1, 16, 16))", '.convert("RGB")', "model(", None),
    Quiet("picture-layout", "bytes", RESNET + "model(torch.ones(2, 3, 16, 16).byte())"),
    Fires(
        "stereo-audio",
        "samples by channels",
        SPEECH + 'sound = np.random.rand(400, 2)\nmodel(**extractor(sound, sampling_rate=16000, return_tensors="pt"))',
        "2 channels is read as 400 clips",
        "extractor(",
        "sound.mean(axis=1)",
    ),
    Quiet("stereo-audio", "a clip that is too short", SPEECH + "model(torch.rand(1, 4))"),
    Fires(
        "input-dtype",
        "a trail that is lost in `generate`",
        """
        sizes = dict(d_model=12, encoder_layers=1, decoder_layers=1)
        sizes.update(vocab_size=9, pad_token_id=0, decoder_start_token_id=1, bos_token_id=1, eos_token_id=2)
        config = hf.WhisperConfig(num_mel_bins=4, max_source_positions=50, begin_suppress_tokens=None, **sizes)
        model, features = hf.WhisperForConditionalGeneration(config).half(), torch.zeros(1, 4, 100)
        ---
        model.generate(features, max_new_tokens=1)""",
        "`features` is float32",
        "features",
        "features.half()",
    ),
    Fires(
        "sequence-too-long",
        "a shortened prompt is still an encoding",
        GPT2
        + 'inputs = tokenizer("a b c a b c", return_tensors="pt", return_token_type_ids=False)\n---\n'
        + "model.generate(**inputs, max_new_tokens=3)[0, inputs.input_ids.shape[1] :]",
        "`position_ids` holds 8",
        "generate",
        "inputs.update(",
    ),
]
LOADING = [
    Fires(
        "ctc-vocabulary",
        "a tokenizer of one's own",
        SPEECH + 'model(torch.rand(1, 400), labels=tokenizer(["b c"], return_tensors="pt").input_ids)',
        "`tokenizer` has 8 tokens",
        "from_pretrained",
        "vocab_size=len(tokenizer), ignore_mismatched_sizes=True",
    ),
    Fires(
        "ctc-vocabulary",
        "labels from elsewhere",
        SPEECH + "model.cuda()(torch.rand(1, 400).cuda(), labels=torch.tensor([[1, 9]]).cuda())",
        "do not fit the 6 outputs",
        "from_pretrained",
        None,
        gpu=True,
    ),
    Quiet("ctc-vocabulary", "no sound", SPEECH + "model(torch.rand(1, 4), labels=torch.tensor([[1]]))"),
    Fires(
        "pretrained-sizes",
        "a head for other labels",
        SAVED + 'hf.BertForSequenceClassification.from_pretrained("m", num_labels=5)',
        "3 labels, and 5 were asked for",
        "num_labels=5",
        "ignore_mismatched_sizes=True",
    ),
    Fires(
        "pretrained-sizes",
        "trained embeddings are not thrown away",
        SAVED + 'hf.BertForSequenceClassification.from_pretrained("m", vocab_size=9)',
        "resize_token_embeddings",
        "vocab_size=9",
        None,
    ),
    Quiet("pretrained-sizes", "a plain state", "nn.Linear(2, 3).load_state_dict(nn.Linear(2, 4).state_dict())"),
    Fires(
        "checkpoint-adapters",
        "only the file has them",
        LORA + "build().load_state_dict(adapted.state_dict())",
        "merge_and_unload",
        "load_state_dict",
        None,
    ),
    Fires(
        "checkpoint-adapters",
        "only the model has them",
        LORA + "adapted.load_state_dict(build().state_dict())",
        "Load the checkpoint first",
        "load_state_dict",
        None,
    ),
    Quiet("checkpoint-adapters", "both have them", LORA + "adapted.load_state_dict(adapted.base_model.state_dict())"),
    Fires(
        "half-weights-scaled",
        "a halved model",
        scales("nn.Linear(2, 2).half().cuda()"),
        "The weights of `model` are float16",
        ".half()",
        "nn.Linear(2, 2).float().cuda()",
        gpu=True,
    ),
    Fires(
        "half-weights-scaled",
        "frozen weights stay small",
        scales(
            'nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)).to("cuda", torch.float16)',
            "model[0].requires_grad_(False)",
        ),
        "Convert only the trained weights",
        "torch.float16",
        None,
        gpu=True,
    ),
    Quiet("half-weights-scaled", "no gradients", scales("nn.Linear(2, 2).cuda().requires_grad_(False)"), gpu=True),
]
EXAMPLES = [*INPUTS, *LOADING]
