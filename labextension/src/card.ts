/** What can be done with one card. Its state outlives the page elements, which JupyterLab makes anew at will. */

import { Clipboard } from '@jupyterlab/apputils';
import type { Cell, CodeCell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { IRenderMime } from '@jupyterlab/rendermime';
import { Signal } from '@lumino/signaling';

import { cellOf, cellsThrough, codeCells, rewrite, runThrough, textFor, textOf, WITHHELD } from './cells';
import { Job, NoPackage, Reply } from './kernel';
import { besideOthers } from './merging';
import { CellEdit, Controls, Edit, inCells, inFiles, nameOf, RECEIPT, REPORT, Report, WORDS } from './report';
import { keyOf, Session } from './session';
import { own } from './words';

interface State {
  status: string;
  /** The request that is waiting or running. */
  job?: Job;
  isAsking: boolean;
  /** What is in the box for an assistant's reply, once that is shown. */
  reply?: string;
  isRecovering: boolean;
  /** Whether the patch was in place, if the status speaks of that. */
  wasApplied?: boolean;
  marked?: Cell[];
  /** The index of the patch that the question is about. */
  chosen: number;
  /** The patches on which no trial could decide, and the user has been told so. The key is `keyOf` their edits. */
  leftToUser: Set<string>;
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
      states.set(id, { status: '', isAsking: false, isRecovering: false, chosen: 0, leftToUser: new Set() });
    }
    return states.get(id)!;
  }

  get patches(): Edit[][] {
    return this.stored.map(edits => edits.map(edit => (edit.path ? edit : this.fitted(edit as CellEdit))));
  }

  private get stored(): Edit[][] {
    return this.report.findings.flatMap(finding => finding.patches.map(patch => patch.edits));
  }

  /** Another card may have patched other lines of the same cell. */
  private fitted(edit: CellEdit): CellEdit {
    const fits = (one: CellEdit) => {
      const cell = cellOf(this.panel, one, this.cell);
      return cell !== undefined && textFor(one, 'after', textOf(cell)) !== undefined;
    };
    if (fits(edit)) {
      return edit;
    }
    const cards = codeCells(this.panel).flatMap(cell => cardsIn(this.session, cell));
    const others = cards.filter(card => card.controls.id !== this.controls.id).flatMap(card => card.stored.flatMap(inCells));
    return besideOthers(edit, others).find(fits) ?? edit;
  }

  /** What was said of Apply or Revert no longer holds after Ctrl+Z, or once the notebook was closed without saving. */
  get status(): string {
    const { status, wasApplied } = this.state;
    return wasApplied === undefined || wasApplied === this.applied >= 0 ? status : '';
  }

  /** A cell is marked for as long as it has the patch. */
  markCells(): void {
    if (this.state.wasApplied && this.applied < 0) {
      this.state.marked?.forEach(cell => cell.removeClass('dltriage-patched'));
    }
  }

  /** A page that was reloaded has missed what the kernel sent meanwhile. */
  async catchUp(): Promise<void> {
    const { id, revision } = this.controls;
    const newest = this.session.revisions.get(id);
    if (newest !== undefined && revision !== undefined && newest !== revision && !this.state.job) {
      this.session.revisions.delete(id);
      const { card } = await this.session.quietly({ do: 'card', card: id });
      card && this.model.setData(card);
    }
  }

  /** Each of two causes has a patch, and only the user can say which is right. */
  get isChoice(): boolean {
    const { findings } = this.report;
    return findings.length === 2 && Boolean(findings[0]!.question) && findings.every(finding => finding.patches.length);
  }

  /** Whether it is clear which patch a restart would run with. */
  get canRecover(): boolean {
    return this.patches.length > 0 && (!this.isChoice || this.applied >= 0);
  }

  /** Whether its kernel still holds the failure. */
  get isLive(): boolean {
    return this.session.liveCards?.includes(this.controls.id) ?? true;
  }

  /** The index of the patch that is in place, or -1. */
  get applied(): number {
    const places = this.patches.map(edits => {
      const cells = inCells(edits).map(edit => {
        const cell = cellOf(this.panel, edit, this.cell);
        return cell !== undefined && textOf(cell) === textFor(edit, 'after', textOf(cell));
      });
      const files = inFiles(edits);
      return files.length ? [...cells, this.session.written.get(keyOf(files)) ?? this.isReceipt] : cells;
    });
    // One edited cell is enough, so that Revert stays on offer and can say which other cell has changed.
    const whole = places.findIndex(found => found.every(Boolean));
    return whole >= 0 ? whole : places.findIndex(found => found.some(Boolean));
  }

  say(word: string, slots: Record<string, string | number> = {}): string {
    return (this.controls.words[word] ?? own(WORDS[word] ?? '')).replace(/\{(\w+)\}/g, (_, name: string) => String(slots[name]));
  }

  tell(status: string, more: Partial<State> = {}): void {
    Object.assign(this.state, { status, isAsking: false, wasApplied: undefined }, more);
    changed.emit(this.controls.id);
  }

  async act(name: string): Promise<void> {
    const pasted = name === 'judge' ? { reply: this.state.reply ?? '' } : {};
    const reply = await this.request(async () => ({ do: name, card: this.controls.id, ...pasted }));
    if (reply?.brief) {
      await copy(reply.brief);
      this.tell(this.say('brief_copied'), { reply: this.state.reply ?? '' });
    } else if (reply) {
      this.tell(reply.message ?? '', name === 'judge' ? { reply: '' } : {});
    }
  }

  async copyMarkdown(): Promise<void> {
    const markdown = (await this.request(async () => ({ do: 'markdown', report: this.report, language: this.controls.language })))?.markdown;
    if (markdown) {
      await copy(markdown);
      this.tell(this.say('copied'));
    }
  }

  async stop(): Promise<void> {
    await this.state.job?.stop();
  }

  async apply(index: number): Promise<void> {
    const tried = await this.tryFirst(index);
    if (tried?.doubt) {
      this.tell(this.say('not_applied', { reason: tried.doubt }));
    } else if (tried) {
      await this.change(tried.index, false);
    }
  }

  revert(): Promise<boolean> {
    return this.change(this.applied, true);
  }

  /** The trial comes first, as a restart ends the kernel that can make it. The answer also settles any doubt. */
  async askToRecover(): Promise<void> {
    const tried = this.applied >= 0 ? { index: this.applied, doubt: '' } : await this.tryFirst(0);
    if (tried) {
      this.tell(`${tried.doubt} ${this.question}`.trim(), { isAsking: true, chosen: tried.index });
    }
  }

  /** Where the patch is on the card afterwards. Nothing if it is not to be applied, once the user has been told why. */
  private async tryFirst(index: number): Promise<{ index: number; doubt: string } | undefined> {
    const patch = this.report.findings.flatMap(finding => finding.patches)[index];
    if (!patch || this.state.job || this.refuses(index)) {
      return undefined;
    }
    const isUntried = !patch.verdict && (patch.verified ?? null) === null;
    if (!isUntried || patch.safety === 'safe' || this.isReceipt || this.state.leftToUser.has(keyOf(patch.edits))) {
      return { index, doubt: '' };
    }
    let doubt = this.say('untried');
    if (this.isLive && this.session.isRunning) {
      const answer = this.request(async () => ({ do: 'try', card: this.controls.id, number: index + 1 }));
      const job = this.state.job as Job | undefined;
      const reply = await answer;
      if (reply?.message) {
        return void this.tell(reply.message);
      }
      if (job?.isStopped) {
        return reply?.doubt ? this.leaveStopped(patch.edits, reply.doubt) : undefined;
      }
      if (reply?.number) {
        return { index: reply.number - 1, doubt: '' };
      }
      doubt = reply?.doubt ?? (this.isLive ? this.state.status : doubt);
    }
    this.state.leftToUser.add(keyOf(patch.edits));
    return { index, doubt };
  }

  private leaveStopped(edits: Edit[], reason: string): undefined {
    this.state.leftToUser.add(keyOf(edits));
    return void this.tell(this.say('not_applied', { reason }));
  }

  private get question(): string {
    const { toRun, skipped } = cellsThrough(this.panel, this.cell);
    const question = this.say('question', { count: toRun.length });
    return skipped ? `${question} ${this.say('skipped', { count: skipped })}` : question;
  }

  async recover(): Promise<void> {
    const [index, state, isFresh] = [this.state.chosen, this.state, !this.session.isRunning];
    if (state.isRecovering || this.refuses(index)) {
      return;
    }
    if (!state.status.endsWith(this.question)) {
      return this.tell(this.question, { isAsking: true }); // cells were added or removed since it was asked
    }
    this.tell(this.say('waiting'), { isRecovering: true });
    const say = (word: string) => this.tell(this.say(word));
    let isReady = false;
    try {
      if (isFresh && !(await this.session.start())) {
        say('not_started');
      } else if (await this.change(index, false)) {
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
    const lost = inCells(edits).find(edit => {
      const cell = cellOf(this.panel, edit, this.cell);
      return isBack && cell && textFor(edit, 'before', textOf(cell)) === undefined;
    });
    if (lost) {
      this.tell(this.say('stale', { place: nameOf(lost) }));
      return false;
    }
    if (!edits.length || this.state.job || this.refuses(index) || (files.length && !(await this.write(index, isBack)))) {
      return false;
    }
    if (files.length && this.obstacle(inCells(edits))) {
      await this.write(index, !isBack);
      this.refuses(index);
      return false;
    }
    const marked: Cell[] = [];
    for (const edit of inCells(edits)) {
      const cell = cellOf(this.panel, edit, this.cell)!;
      marked.push(cell);
      rewrite(cell, textFor(edit, isBack ? 'before' : 'after', textOf(cell))!);
      cell.toggleClass('dltriage-patched', !isBack);
    }
    const word = isBack ? 'reverted' : files.length || this.report.restart_needed ? 'applied_restart' : 'applied';
    this.tell(this.say(word, { places: edits.map(nameOf).join(', ') }), { wasApplied: !isBack, marked });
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
      if (edit.after.includes(WITHHELD)) {
        return this.say('withheld');
      }
      const cell = cellOf(this.panel, edit, this.cell);
      if (!cell || textFor(edit, 'after', textOf(cell)) === undefined) {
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
      const { message } = error as Error;
      const isCut = /Canceled future|[Kk]ernel is dead|disconnected/.test(message);
      return end(error instanceof NoPackage ? this.say('no_package') : isCut ? this.say('restarted') : own(message));
    }
  }
}

async function copy(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    Clipboard.copyToSystem(text); // a page served without TLS has no other way
  }
}

export function cardsIn(session: Session, cell: Cell): Card[] {
  const { outputs } = (cell as CodeCell).model;
  return Array.from({ length: outputs?.length ?? 0 }, (_, at) => outputs.get(at))
    .filter(output => REPORT in output.data || RECEIPT in output.data)
    .map(output => new Card(session, cell, output));
}
