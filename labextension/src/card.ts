/** What can be done with one card. Its state outlives the page elements, which JupyterLab makes anew at will. */

import { Clipboard } from '@jupyterlab/apputils';
import type { Cell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { IRenderMime } from '@jupyterlab/rendermime';
import { Signal } from '@lumino/signaling';

import { cellOf, codeCells, rewrite, runThrough, textOf } from './cells';
import { ask, NoPackage, Reply } from './kernel';
import { Controls, Edit, nameOf, REPORT, Report } from './report';
import type { Session } from './session';

interface State {
  status: string;
  isBusy: boolean;
  isAsking: boolean;
  /** The patches whose files have been written. Cells tell by their text. */
  written: Set<number>;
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

  get report(): Report {
    return this.model.data[REPORT] as unknown as Report;
  }

  get controls(): Controls {
    return { id: '', actions: [], words: {}, ...(this.model.metadata[REPORT] as Partial<Controls> | undefined) };
  }

  get state(): State {
    const { id } = this.controls;
    if (!states.has(id)) {
      states.set(id, { status: '', isBusy: false, isAsking: false, written: new Set() });
    }
    return states.get(id)!;
  }

  get patches(): Edit[][] {
    return this.report.findings.flatMap(finding => finding.patches.map(patch => patch.edits));
  }

  /** Whether its kernel still holds the failure. */
  get isLive(): boolean {
    return this.session.liveCard === undefined || this.session.liveCard === this.controls.id;
  }

  /** The index of the patch that is in place, or -1. */
  get applied(): number {
    const isIn = (edit: Edit, at: number) => {
      const cell = edit.path ? undefined : cellOf(this.panel, edit);
      return cell ? textOf(cell) === edit.after : edit.path !== null && this.state.written.has(at);
    };
    // One edited cell is enough, so that Revert stays on offer and can say which other cell has changed.
    const whole = this.patches.findIndex((edits, at) => edits.every(edit => isIn(edit, at)));
    return whole >= 0 ? whole : this.patches.findIndex((edits, at) => edits.some(edit => isIn(edit, at)));
  }

  say(word: string, slots: Record<string, string | number> = {}): string {
    return (this.controls.words[word] ?? '').replace(/\{(\w+)\}/g, (_, name: string) => String(slots[name]));
  }

  tell(status: string, more: Partial<State> = {}): void {
    Object.assign(this.state, { status, isAsking: false }, more);
    changed.emit(this.controls.id);
  }

  async act(name: string): Promise<void> {
    const reply = await this.request({ do: name, card: this.controls.id });
    if (reply) {
      this.tell(reply.message ?? '');
    }
  }

  async copyMarkdown(): Promise<void> {
    const markdown = (await this.request({ do: 'markdown', report: this.report }))?.markdown;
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
    await this.session.kernel?.interrupt();
  }

  apply(index: number): Promise<boolean> {
    return this.change(index, false);
  }

  revert(): Promise<boolean> {
    return this.change(this.applied, true);
  }

  askToRecover(): void {
    const cells = codeCells(this.panel);
    const count = cells.slice(0, cells.indexOf(this.cell) + 1).filter(cell => textOf(cell).trim()).length;
    this.tell(this.say('question', { count }), { isAsking: true });
  }

  async recover(): Promise<void> {
    if (await this.apply(Math.max(this.applied, 0))) {
      try {
        await this.session.restart();
        await runThrough(this.panel, this.cell);
      } catch (error) {
        this.tell(String(error));
      }
    }
  }

  /** All or none: the cells are checked first, and again after the files, which the kernel writes all or none. */
  private async change(index: number, isBack: boolean): Promise<boolean> {
    const edits = (this.patches[index] ?? []).map(edit =>
      isBack ? { ...edit, before: edit.after, after: edit.before } : edit
    );
    const [files, inCells] = [edits.filter(edit => edit.path), edits.filter(edit => !edit.path)];
    const refuses = () => {
      const refusal = files.length && !this.model.trusted ? this.say('untrusted') : this.obstacle(inCells);
      if (refusal) {
        this.tell(refusal);
      }
      return Boolean(refusal);
    };
    if (!edits.length || refuses() || (files.length && !(await this.request({ do: 'write', edits: files })))) {
      return false;
    }
    if (files.length && this.obstacle(inCells)) {
      await this.request({ do: 'write', edits: files.map(edit => ({ ...edit, before: edit.after, after: edit.before })) });
      return !refuses();
    }
    for (const edit of inCells) {
      const cell = cellOf(this.panel, edit)!;
      rewrite(cell, edit.after);
      cell.toggleClass('dltriage-patched', !isBack);
    }
    this.state.written[isBack ? 'delete' : 'add'](index);
    const word = isBack ? 'reverted' : files.length || this.report.restart_needed ? 'applied_restart' : 'applied';
    this.tell(this.say(word, { places: edits.map(nameOf).join(', ') }));
    return true;
  }

  private obstacle(edits: Edit[]): string {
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
  private async request(request: object): Promise<Reply | undefined> {
    const kernel = this.session.kernel;
    if (!kernel || this.state.isBusy) {
      return kernel ? undefined : void this.tell(this.say('no_kernel'));
    }
    this.tell(this.say('waiting'), { isBusy: true });
    try {
      const reply = await ask(kernel, request, ({ progress, card }) => {
        if (card) {
          this.model.setData(card); // a page that was reloaded gets no updates by itself
        }
        if (progress) {
          this.tell(progress);
        }
      });
      this.tell(reply.problem ?? '', { isBusy: false });
      return reply.problem ? undefined : reply;
    } catch (error) {
      return void this.tell(error instanceof NoPackage ? this.say('no_package') : String(error), { isBusy: false });
    }
  }
}
