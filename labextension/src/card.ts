/** What can be done with one card. Its state outlives the page elements, which JupyterLab makes anew at will. */

import { Clipboard } from '@jupyterlab/apputils';
import type { Cell, CodeCell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { IRenderMime } from '@jupyterlab/rendermime';
import { Signal } from '@lumino/signaling';

import { cellOf, codeCells, rewrite, runThrough, textOf } from './cells';
import { Job, NoPackage, Reply } from './kernel';
import { CellEdit, Controls, Edit, inCells, inFiles, nameOf, RECEIPT, REPORT, Report, WORDS } from './report';
import { keyOf, Session } from './session';

interface State {
  status: string;
  /** The request that is waiting or running. */
  job?: Job;
  isAsking: boolean;
  isRecovering: boolean;
}

const states = new Map<string, State>();
export const changed = new Signal<object, string>({});

export class Card {
  constructor(
    readonly session: Session,
    readonly cell: Cell,
    readonly model: IRenderMime.IMimeModel
  ) {}

  get panel(): NotebookPanel {
    return this.session.panel;
  }

  get isReceipt(): boolean {
    return RECEIPT in this.model.data;
  }

  get report(): Report {
    return this.model.data[this.isReceipt ? RECEIPT : REPORT] as unknown as Report;
  }

  get controls(): Controls {
    const stored = this.model.metadata[this.isReceipt ? RECEIPT : REPORT] as Partial<Controls> | undefined;
    return { id: '', actions: [], words: {}, ...stored };
  }

  get state(): State {
    const { id } = this.controls;
    if (!states.has(id)) {
      states.set(id, { status: '', isAsking: false, isRecovering: false });
    }
    return states.get(id)!;
  }

  get patches(): Edit[][] {
    return this.report.findings.flatMap(finding => finding.patches.map(patch => patch.edits));
  }

  /** Whether its kernel still holds the failure. */
  get isLive(): boolean {
    return this.session.liveCards?.includes(this.controls.id) ?? true;
  }

  /** The index of the patch that is in place, or -1. */
  get applied(): number {
    const places = this.patches.map(edits => {
      const cells = inCells(edits).map(edit => {
        const cell = cellOf(this.panel, edit);
        return cell !== undefined && textOf(cell) === edit.after;
      });
      const files = inFiles(edits);
      return files.length ? [...cells, this.session.written.get(keyOf(files)) ?? this.isReceipt] : cells;
    });
    // One edited cell is enough, so that Revert stays on offer and can say which other cell has changed.
    const whole = places.findIndex(found => found.every(Boolean));
    return whole >= 0 ? whole : places.findIndex(found => found.some(Boolean));
  }

  say(word: string, slots: Record<string, string | number> = {}): string {
    return (this.controls.words[word] ?? WORDS[word] ?? '').replace(/\{(\w+)\}/g, (_, name: string) => String(slots[name]));
  }

  tell(status: string, more: Partial<State> = {}): void {
    Object.assign(this.state, { status, isAsking: false }, more);
    changed.emit(this.controls.id);
  }

  async act(name: string): Promise<void> {
    const reply = await this.request(async () => ({ do: name, card: this.controls.id }));
    if (reply) {
      this.tell(reply.message ?? '');
    }
  }

  async copyMarkdown(): Promise<void> {
    const markdown = (await this.request(async () => ({ do: 'markdown', report: this.report })))?.markdown;
    if (markdown) {
      try {
        await navigator.clipboard.writeText(markdown);
      } catch {
        Clipboard.copyToSystem(markdown); // a page served without TLS has no other way
      }
      this.tell(this.say('copied'));
    }
  }

  async stop(): Promise<void> {
    await this.state.job?.stop();
  }

  apply(index: number): Promise<boolean> {
    return this.change(index, false);
  }

  revert(): Promise<boolean> {
    return this.change(this.applied, true);
  }

  askToRecover(): void {
    this.tell(this.question, { isAsking: true });
  }

  private get question(): string {
    const cells = codeCells(this.panel);
    const count = cells.slice(0, cells.indexOf(this.cell) + 1).filter(cell => textOf(cell).trim()).length;
    return this.say('question', { count });
  }

  async recover(): Promise<void> {
    const [index, state, isFresh] = [Math.max(this.applied, 0), this.state, !this.session.isRunning];
    if (state.isRecovering || this.refuses(index)) {
      return;
    }
    if (state.status !== this.question) {
      return this.askToRecover(); // cells were added or removed since it was asked
    }
    this.tell(this.say('waiting'), { isRecovering: true });
    const say = (word: string) => this.tell(this.say(word));
    let isReady = false;
    try {
      if (isFresh && !(await this.session.start())) {
        say('not_started');
      } else if (await this.apply(index)) {
        isReady = isFresh || (await this.session.restart());
        isReady || say('no_kernel');
      }
    } finally {
      this.tell(isReady ? '' : state.status, { isRecovering: false });
    }
    if (isReady) {
      await runThrough(this.panel, this.cell);
    }
  }

  /** All or none: the cells are checked first, and again after the files, which the kernel writes all or none. */
  private async change(index: number, isBack: boolean): Promise<boolean> {
    const edits = this.patches[index] ?? [];
    const files = inFiles(edits);
    if (!edits.length || this.state.job || this.refuses(index) || (files.length && !(await this.write(index, isBack)))) {
      return false;
    }
    if (files.length && this.obstacle(inCells(edits))) {
      await this.write(index, !isBack);
      this.refuses(index);
      return false;
    }
    for (const edit of inCells(edits)) {
      const cell = cellOf(this.panel, edit)!;
      rewrite(cell, isBack ? edit.before : edit.after);
      cell.toggleClass('dltriage-patched', !isBack);
    }
    const word = isBack ? 'reverted' : files.length || this.report.restart_needed ? 'applied_restart' : 'applied';
    this.tell(this.say(word, { places: edits.map(nameOf).join(', ') }));
    return true;
  }

  private async write(index: number, isBack: boolean): Promise<boolean> {
    const [edits, { editors }] = [inFiles(this.patches[index] ?? []), this.session];
    const reply = await this.request(async () => ({
      do: 'write',
      edits,
      back: isBack,
      project: this.session.project,
      editors: await editors.list()
    }));
    if (reply) {
      this.session.written.set(keyOf(edits), !isBack);
      await editors.reload(reply.outdated ?? []);
    }
    return Boolean(reply);
  }

  /** It tells the user why. */
  private refuses(index: number): boolean {
    const edits = this.patches[index] ?? [];
    const refusal = inFiles(edits).length && !this.model.trusted ? this.say('untrusted') : this.obstacle(inCells(edits));
    if (refusal) {
      this.tell(refusal);
    }
    return Boolean(refusal);
  }

  private obstacle(edits: CellEdit[]): string {
    for (const edit of edits) {
      const cell = cellOf(this.panel, edit);
      if (!cell || ![edit.before, edit.after].includes(textOf(cell))) {
        return this.say(cell ? 'stale' : 'missing', { place: nameOf(edit) });
      }
      if (cell.model.getMetadata('editable') === false) {
        return this.say('locked', { place: nameOf(edit) });
      }
    }
    return '';
  }

  /** The reply, or nothing once the user has been told why there is none. */
  private async request(request: () => Promise<object>): Promise<Reply | undefined> {
    const kernel = this.session.kernel;
    if (!kernel || this.state.job) {
      return kernel ? undefined : void this.tell(this.say('no_kernel'));
    }
    const job = new Job(kernel);
    const end = (status: string) => void this.tell(status, { job: undefined });
    this.tell(this.say('waiting'), { job });
    try {
      const reply = await job.run(request, ({ progress, card }) => {
        if (card) {
          this.model.setData(card); // a page that was reloaded gets no updates by itself
        }
        if (progress !== undefined) {
          this.tell(progress);
        }
      });
      end(reply ? (reply.problem ?? '') : this.say('stopped'));
      return reply?.problem ? undefined : reply;
    } catch (error) {
      return end(error instanceof NoPackage ? this.say('no_package') : String(error));
    }
  }
}

export function cardsIn(session: Session, cell: Cell): Card[] {
  const { outputs } = (cell as CodeCell).model;
  return Array.from({ length: outputs?.length ?? 0 }, (_, at) => outputs.get(at))
    .filter(output => REPORT in output.data || RECEIPT in output.data)
    .map(output => new Card(session, cell, output));
}
