/** Finding, showing and running a notebook's cells. */

import type { Cell, CodeCell } from '@jupyterlab/cells';
import type { CodeEditor } from '@jupyterlab/codeeditor';
import { NotebookActions, NotebookPanel } from '@jupyterlab/notebook';

import type { CellEdit, Origin, Place } from './report';

const MARK = '<removed>';
export const WITHHELD = '<withheld>';

export function textOf(cell: Cell): string {
  return cell.model.sharedModel.getSource();
}

export function codeCells(panel: NotebookPanel): Cell[] {
  return panel.content.widgets.filter(cell => cell.model.type === 'code');
}

/** By its id. A cell that ran before dltriage was loaded has none, and is taken only if just one fits. */
export function cellAt(panel: NotebookPanel, place: Place, fits: (text: string) => boolean): Cell | undefined {
  const cells = codeCells(panel);
  const alike = cells.filter(cell => fits(textOf(cell)));
  return cells.find(cell => cell.model.id === place.cell_id) ?? (alike.length === 1 ? alike[0] : undefined);
}

/**
 * A cell's text with or without an edit, if it has either. A saved card holds a mark in the place of each secret, and
 * the cell's own are put back.
 */
export function textFor(edit: CellEdit, side: 'before' | 'after', text: string): string | undefined {
  const secretsIn = (known: string) => {
    const parts = known.split(MARK).map(part => part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
    return parts.length === 1 ? (known === text ? [] : undefined) : new RegExp(`^${parts.join('(.+?)')}$`).exec(text)?.slice(1);
  };
  const secrets = secretsIn(edit.before) ?? secretsIn(edit.after);
  const wanted = edit[side].split(MARK);
  const canFill = secrets && (wanted.length === 1 || secrets.length === wanted.length - 1);
  return canFill ? wanted.map((part, at) => part + (at < wanted.length - 1 ? secrets[at] : '')).join('') : undefined;
}

/** A duplicated cell has a copy of the card, which still names the original. */
export function cellOf(panel: NotebookPanel, edit: CellEdit, host: Cell): Cell | undefined {
  const fits = (text: string) => textFor(edit, 'after', text) !== undefined;
  return fits(textOf(host)) ? host : cellAt(panel, edit, fits);
}

/** As one change of only the part that differs, so that Ctrl+Z in the cell undoes it. */
export function rewrite(cell: Cell, text: string): void {
  const [old, now] = [[...textOf(cell)], [...text]];
  let [start, end] = [0, 0];
  while (start < Math.min(old.length, now.length) && old[start] === now[start]) {
    start++;
  }
  while (end < Math.min(old.length, now.length) - start && old.at(-1 - end) === now.at(-1 - end)) {
    end++;
  }
  const offset = (count: number) => old.slice(0, count).join('').length;
  cell.model.sharedModel.updateSource(offset(start), offset(old.length - end), now.slice(start, now.length - end).join(''));
}

/** Select the origin's line, which may have moved since. It gives the word for why it could not, if so. */
export function select(editor: CodeEditor.IEditor, origin: Origin): string {
  const lines = editor.model.sharedModel.getSource().split(/\r?\n/);
  const head = origin.source.trim().split(MARK)[0]!;
  const isIt = (text: string) => (origin.source.includes(MARK) ? text.trim().startsWith(head) : text.trim() === head);
  const same = lines.flatMap((text, line) => (isIt(text) ? [line] : []));
  const [line] = same.sort((one, other) => Math.abs(one + 1 - origin.line) - Math.abs(other + 1 - origin.line));
  if (line === undefined) {
    return 'moved';
  }
  editor.setSelection({ start: { line, column: 0 }, end: { line, column: lines[line]!.length } });
  editor.revealPosition({ line, column: 0 });
  return '';
}

/** Scroll to the origin's cell, and `select` its line. */
export async function reveal(panel: NotebookPanel, origin: Origin): Promise<string> {
  const cell = cellAt(panel, origin, text => text.split('\n')[origin.line - 1] === origin.source);
  if (!cell) {
    return 'missing';
  }
  const notebook = panel.content;
  cell.inputHidden = false;
  notebook.deselectAll();
  notebook.activeCellIndex = notebook.widgets.indexOf(cell);
  await notebook.scrollToItem(notebook.activeCellIndex, 'center');
  await cell.ready;
  notebook.mode = 'edit';
  cell.editor?.focus();
  return cell.editor ? select(cell.editor, origin) : '';
}

/** Clearing a cell's output clears its count too. */
const started = new WeakSet<object>();
NotebookActions.executionScheduled.connect((_, { cell }) => started.add(cell.model));

/** Those from the top to `last`. One that never ran may have been skipped on purpose, as when it deletes checkpoints. */
export function cellsThrough(panel: NotebookPanel, last: Cell): { toRun: CodeCell[]; skipped: number } {
  const all = codeCells(panel) as CodeCell[];
  const cells = all.slice(0, all.indexOf(last as CodeCell) + 1).filter(cell => textOf(cell).trim());
  const toRun = cells.filter(cell => cell === last || cell.model.executionCount !== null || started.has(cell.model));
  return { toRun, skipped: cells.length - toRun.length };
}

/** JupyterLab clears each output as it queues the cell. Those that never get their turn have theirs put back. */
export async function runThrough(panel: NotebookPanel, last: Cell): Promise<void> {
  const [notebook, cells] = [panel.content, cellsThrough(panel, last).toRun];
  const before = cells.map(({ model }) => ({ model, count: model.executionCount, trusted: model.trusted, outputs: model.outputs.toJSON() }));
  const begun = new Set<unknown>();
  const notice = (_: unknown, { content }: { content: object }) => begun.add((content as { code?: string }).code);
  panel.sessionContext.iopubMessage.connect(notice);
  notebook.deselectAll();
  notebook.activeCellIndex = notebook.widgets.indexOf(last);
  cells.forEach(cell => notebook.select(cell));
  const replies = () => before.map(({ model }) => cells.find(cell => cell.model === model)?.outputArea?.future?.done);
  try {
    const running = NotebookActions.run(notebook, panel.sessionContext);
    notebook.deselectAll();
    await running;
    await Promise.allSettled(replies()); // the run ends at the first error, before the later cells are turned away
  } finally {
    panel.sessionContext.iopubMessage.disconnect(notice);
    await new Promise(resume => setTimeout(resume));
    for (const { model, count, trusted, outputs } of before) {
      if (!model.isDisposed && model.executionCount === null && !begun.has(model.sharedModel.getSource())) {
        model.trusted = trusted;
        model.outputs.clear();
        outputs.forEach(output => model.outputs.add(output));
        model.executionCount = count;
      }
    }
  }
}
