/** Follows one notebook's kernel: loads dltriage into it if asked to, and shows why it died. */

import { Notification } from '@jupyterlab/apputils';
import type { CodeCell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { Kernel } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';

import { codeCells } from './cells';
import { ask, isPython, NoPackage, Reply } from './kernel';

export interface Settings {
  loadIntoEveryKernel: boolean;
}

export class Session {
  /** The card whose failure the kernel holds: null for none, undefined while that is not known. */
  liveCard: string | null | undefined = undefined;
  readonly changed = new Signal<Session, void>(this);
  private isNew = true;
  private hasDied = false;
  private hasHinted = false;
  private isAsking = false;
  private greeting: Promise<void> = Promise.resolve();

  constructor(
    readonly panel: NotebookPanel,
    private readonly settings: Settings
  ) {
    const context = panel.sessionContext;
    context.kernelChanged.connect(() => this.forget());
    context.statusChanged.connect((_, status) => {
      // `restarting` also comes before a death, so only `autorestarting` means one.
      this.hasDied ||= status === 'autorestarting';
      if (['restarting', 'autorestarting', 'dead'].includes(status)) {
        this.forget();
      } else if (status === 'idle') {
        this.greet();
      }
    });
    void context.ready.then(() => this.greet());
  }

  get kernel(): Kernel.IKernelConnection | undefined {
    return this.panel.sessionContext.session?.kernel ?? undefined;
  }

  async restart(): Promise<void> {
    await this.panel.sessionContext.restartKernel();
    this.greet();
    await this.greeting;
  }

  /** A card has appeared, which may be a new one or one from a saved notebook. */
  async checkCards(): Promise<void> {
    if (!this.isAsking) {
      this.isAsking = true;
      await this.panel.sessionContext.ready;
      const reply = await this.quietly({ do: 'status' });
      [this.isAsking, this.liveCard] = [false, reply.live ?? null];
      this.changed.emit();
    }
  }

  async load(): Promise<void> {
    await this.quietly({ do: 'load' }, true);
  }

  /** Whether there was a crash to show. */
  async showCrash(onlyNews: boolean): Promise<boolean> {
    const { card, cell_id: id } = await this.quietly({ do: 'crash', only_news: onlyNews }, !onlyNews);
    const cells = codeCells(this.panel);
    const active = this.panel.content.activeCell;
    const cell = cells.find(found => found.model.id === id) ?? cells.find(found => found === active) ?? cells.at(-1);
    if (card && cell) {
      (cell as CodeCell).model.outputs.add({ output_type: 'display_data', ...card });
    }
    return Boolean(card);
  }

  private forget(): void {
    [this.isNew, this.isAsking, this.liveCard] = [true, false, this.kernel && this.liveCard === undefined ? undefined : null];
    this.changed.emit();
  }

  private greet(): void {
    if (this.isNew && this.kernel) {
      const [hasDied, loads] = [this.hasDied, this.settings.loadIntoEveryKernel];
      this.isNew = this.hasDied = false;
      // In this order, as loading would show the crash to nobody. Both are sent before any cell can be.
      this.greeting = Promise.all([(hasDied || loads) && this.showCrash(true), loads && this.load()]).then();
    }
  }

  private async quietly(request: object, hints = false): Promise<Reply> {
    const kernel = this.kernel;
    try {
      return kernel && (await isPython(kernel)) ? await ask(kernel, request) : {};
    } catch (error) {
      if (error instanceof NoPackage && hints && !this.hasHinted) {
        this.hasHinted = true;
        const name = this.panel.sessionContext.kernelDisplayName;
        Notification.info(`dltriage is not installed in the kernel "${name}", so its errors get no card.`);
      }
      return {};
    }
  }
}
