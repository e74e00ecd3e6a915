/** The files that are open, on this page and on the server's other pages: Notebook 7 gives each file its own. */

import type { JupyterFrontEnd } from '@jupyterlab/application';
import { PageConfig } from '@jupyterlab/coreutils';

export interface Editor {
  path: string;
  is_dirty: boolean;
}

interface Document {
  localPath: string;
  model: { dirty: boolean };
  revert(): Promise<void>;
}

type Message = { ask: true } | { open: Editor[] } | { reload: string[] };

const ANSWER_MILLISECONDS = 250;

export class Editors {
  private readonly pages = new BroadcastChannel(`dltriage-editors:${PageConfig.getBaseUrl()}`);

  constructor(private readonly app: JupyterFrontEnd) {
    this.pages.addEventListener('message', ({ data }: MessageEvent<Message>) => {
      if ('ask' in data) {
        this.pages.postMessage({ open: this.own() });
      } else if ('reload' in data) {
        void this.reloadOwn(data.reload);
      }
    });
  }

  async list(): Promise<Editor[]> {
    const others: Editor[] = [];
    const note = ({ data }: MessageEvent<Message>) => 'open' in data && others.push(...data.open);
    this.pages.addEventListener('message', note);
    this.pages.postMessage({ ask: true });
    await new Promise(resume => setTimeout(resume, ANSWER_MILLISECONDS));
    this.pages.removeEventListener('message', note);
    return [...this.own(), ...others];
  }

  async reload(paths: string[]): Promise<void> {
    this.pages.postMessage({ reload: paths });
    await this.reloadOwn(paths);
  }

  private documents(): Document[] {
    const contexts = [...this.app.shell.widgets('main')].map(widget => (widget as { context?: Document }).context);
    return [...new Set(contexts)].filter((context): context is Document => Boolean(context?.model));
  }

  private own(): Editor[] {
    return this.documents().map(({ localPath, model }) => ({ path: localPath, is_dirty: model.dirty }));
  }

  /** One that was typed into just now keeps its text. Saving it then brings up JupyterLab's own question. */
  private async reloadOwn(paths: string[]): Promise<void> {
    const outdated = this.documents().filter(({ localPath, model }) => paths.includes(localPath) && !model.dirty);
    await Promise.allSettled(outdated.map(document => document.revert()));
  }
}
