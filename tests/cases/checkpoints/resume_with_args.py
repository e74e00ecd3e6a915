# %%
import argparse, os, tempfile
import torch
import torch.nn as nn

parser = argparse.ArgumentParser("denoising autoencoder")
parser.add_argument("--latent", type=int, default=4)
parser.add_argument("--lr", type=float, default=5e-3)
parser.add_argument("--out", default=tempfile.mkdtemp())
args = parser.parse_args([])
torch.manual_seed(14)
data = torch.rand(40, 16)

def make(args):
    ae = nn.Sequential(nn.Linear(16, args.latent), nn.Tanh(), nn.Linear(args.latent, 16))
    return ae, torch.optim.Adam(ae.parameters(), args.lr)

def save_checkpoint(model, optimizer, epoch):
    payload = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch, "args": args}
    torch.save(payload, os.path.join(args.out, "checkpoint-last.pth"))

def auto_resume(model, optimizer):
    checkpoint = torch.load(os.path.join(args.out, "checkpoint-last.pth"), map_location="cpu")
    model.load_state_dict(checkpoint["model"])
    optimizer.load_state_dict(checkpoint["optimizer"])
    return checkpoint["epoch"] + 1

# %%
ae, opt = make(args)
for epoch in range(3):
    opt.zero_grad()
    nn.functional.mse_loss(ae(data + 0.1 * torch.randn_like(data)), data).backward()
    opt.step()
    save_checkpoint(ae, opt, epoch)

# %%
ae2, opt2 = make(args)
start_epoch = auto_resume(ae2, opt2)
print("resuming at epoch", start_epoch)
