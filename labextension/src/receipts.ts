/**
 * Running a cell erases its card, and a file has no Ctrl+Z. So a patch to files leaves a line with Revert under the cell,
 * until the user chooses Keep. It is an output: it is saved with the notebook, and cleared with the other outputs.
 */

import type { Cell, CodeCell } from '@jupyterlab/cells';

import { Card, cardsIn } from './card';
import { Bundle, inFiles, nameOf, RECEIPT, WIDGETS } from './report';
import type { Session } from './session';

/** Those of each running cell, which may clear its own output again. */
const due = new WeakMap<Cell, { session: Session; receipts: Bundle[] }>();

/** The cell still has its outputs. */
export function beforeRun(session: Session, cell: Cell): void {
  session.doubtFiles();
  const patched = cardsIn(session, cell).filter(card => card.model.trusted && inFiles(card.patches[card.applied] ?? []).length);
  due.set(cell, { session, receipts: patched.map(receiptOf) });
  if (patched.length) {
    patched.forEach(card => card.tell(''));
    setTimeout(() => show(cell));
  }
}

export function afterRun(cell: Cell): void {
  show(cell);
  due.delete(cell);
}

/** An output that shows nothing takes its place, as a running cell counts on the positions of the others. */
export function dismiss(card: Card): void {
  const { outputs } = (card.cell as CodeCell).model;
  const isIt = ({ metadata }: Partial<Bundle>) => metadata?.[RECEIPT]?.id === card.controls.id;
  const waiting = due.get(card.cell);
  if (waiting) {
    waiting.receipts = waiting.receipts.filter(receipt => !isIt(receipt));
  }
  const at = outputs.toJSON().findIndex(output => isIt(output as Partial<Bundle>));
  outputs.set(at, { output_type: 'display_data', data: { [WIDGETS]: {}, 'text/plain': '' }, metadata: {} });
}

function show(cell: Cell): void {
  const { session, receipts } = due.get(cell) ?? {};
  for (const receipt of session && !cell.isDisposed ? receipts! : []) {
    if (!cardsIn(session!, cell).some(card => card.controls.id === receipt.metadata[RECEIPT].id)) {
      (cell as CodeCell).model.outputs.add({ output_type: 'display_data', ...receipt });
    }
  }
}

/** It has the form of a report with one patch and nothing else. */
function receiptOf(card: Card): Bundle {
  const edits = card.patches[card.applied]!;
  const id = card.isReceipt ? card.controls.id : `${card.controls.id}-receipt`;
  return {
    data: {
      'text/plain': card.say('receipt', { places: edits.map(nameOf).join(', ') }),
      [RECEIPT]: { restart_needed: false, findings: [{ origins: [], patches: [{ edits }] }] }
    },
    metadata: { [RECEIPT]: { id, actions: [], words: card.controls.words } }
  };
}
