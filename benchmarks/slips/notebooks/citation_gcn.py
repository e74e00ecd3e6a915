# %%
import copy

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from sklearn.metrics import confusion_matrix

np.random.seed(42)
torch.manual_seed(42)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
maker = np.random.default_rng(1)
topic = maker.integers(0, 4, 240)
word_rate = 0.08 + 0.17 * (np.arange(40)[None] // 10 == topic[:, None])
np.save("paper_words.npy", (maker.random((240, 40)) < word_rate).astype(np.uint8))
link_rate = np.where(topic[:, None] == topic[None], 0.06, 0.005)
citing, cited = np.nonzero(np.tril(maker.random((240, 240)) < link_rate, -1))
pd.DataFrame({"citing": citing + 5000, "cited": cited + 5000}).to_csv("cites.csv", index=False)
areas = np.array(["theory", "systems", "vision", "language"])[topic]
pd.DataFrame({"paper_id": np.arange(240) + 5000, "area": areas}).to_csv("papers.csv", index=False)
# %%
papers = pd.read_csv("papers.csv")
cites = pd.read_csv("cites.csv")
row_of = {pid: i for i, pid in enumerate(papers.paper_id)}
codes, class_names = pd.factorize(papers.area, sort=True)
N = len(papers)

A = sp.coo_matrix((np.ones(len(cites)), (cites.citing.map(row_of), cites.cited.map(row_of))), shape=(N, N))
A = A.maximum(A.T) + sp.eye(N)
D = sp.diags(np.asarray(A.sum(1)).ravel() ** -0.5)
adj = torch.tensor((D @ A @ D).toarray(), dtype=torch.float32, device=device)

features = torch.from_numpy(np.load("paper_words.npy")).float()
features = F.normalize(features, dim=1).to(device)
labels = torch.tensor(codes, dtype=torch.long, device=device)
order = torch.randperm(N).to(device)
idx_train, idx_val, idx_test = order[:60], order[60:120], order[120:]
# %%
class GraphConvolution(torch.nn.Module):
    def __init__(self, n_in, n_out):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.empty(n_in, n_out))
        self.bias = torch.nn.Parameter(torch.zeros(n_out))
        torch.nn.init.xavier_uniform_(self.weight)

    def forward(self, x, adj):
        return adj @ (x @ self.weight) + self.bias


class GCN(torch.nn.Module):
    def __init__(self, nfeat, nhid, nclass, dropout):
        super().__init__()
        self.gc1 = GraphConvolution(nfeat, nhid)
        self.gc2 = GraphConvolution(nhid, nclass)
        self.dropout = dropout

    def forward(self, x, adj):
        x = F.dropout(F.relu(self.gc1(x, adj)), self.dropout, training=self.training)
        return F.log_softmax(self.gc2(x, adj), dim=1)


model = GCN(features.shape[1], 16, len(class_names), 0.5).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02, weight_decay=5e-4)
# %%
# transductive: every node is in the graph, but only idx_train labels reach the loss
best_loss, best_state, bad_epochs = np.inf, None, 0
for epoch in range(50):
    model.train()
    optimizer.zero_grad()
    loss_train = F.nll_loss(model(features, adj)[idx_train], labels[idx_train])
    loss_train.backward()
    optimizer.step()

    model.eval()
    with torch.no_grad():
        loss_val = F.nll_loss(model(features, adj)[idx_val], labels[idx_val]).item()
    if loss_val < best_loss:
        best_loss, best_state, bad_epochs = loss_val, copy.deepcopy(model.state_dict()), 0
    else:
        bad_epochs += 1
        if bad_epochs == 8:
            break
print("stopped at epoch", epoch, "best val loss", round(best_loss, 4))
# %%
model.load_state_dict(best_state)
model.eval()
with torch.no_grad():
    pred = model(features, adj)[idx_test].argmax(dim=1)
print("test accuracy: {:.3f}".format(pred.eq(labels[idx_test]).float().mean().item()))
print(pd.DataFrame(confusion_matrix(labels[idx_test].cpu(), pred.cpu()), class_names, class_names))
