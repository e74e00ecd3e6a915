/** What Python sends. `docs/report.md` describes the report. */

export const REPORT = 'application/vnd.dltriage.report+json';
/** Marks the row of widgets that other front ends show, and that this one does not need. */
export const WIDGETS = 'application/vnd.dltriage.buttons+json';
/** What is left of a card once its cell has run again: a patch to files that can still be reverted. */
export const RECEIPT = 'application/vnd.dltriage.receipt+json';
export const REPLY = 'application/vnd.dltriage.reply+json';

export interface Place {
  cell: number | null;
  cell_id: string | null;
  path: string | null;
}

export interface Origin extends Place {
  line: number;
  source: string;
}

export interface CellEdit extends Place {
  path: null;
  before: string;
  after: string;
}

/** The rest of it is for the kernel alone to read. */
export interface FileEdit extends Place {
  path: string;
}

export type Edit = CellEdit | FileEdit;

export const inCells = (edits: Edit[]) => edits.filter((edit): edit is CellEdit => !edit.path);
export const inFiles = (edits: Edit[]) => edits.filter((edit): edit is FileEdit => Boolean(edit.path));

export interface Patch {
  edits: Edit[];
  safety?: string;
  verified?: boolean | null;
  verdict?: string | null;
}

export interface Report {
  restart_needed: boolean;
  findings: { origins: Origin[]; patches: Patch[]; question?: string }[];
}

/** A button that needs the kernel in which the error happened. */
export interface Action {
  name: string;
  label: string;
}

/** A card's metadata. Every word that the user reads is in it, in their language. */
export interface Controls {
  id: string;
  actions: Action[];
  words: Record<string, string>;
  /** Where the notebook was when the card was made. */
  folder?: string;
  language?: string;
  /** It changes when the report does. */
  revision?: number;
}

/** For a saved card that lacks them. */
export const WORDS: Record<string, string> = {
  ended: 'The dashed buttons need the kernel that had this error.',
  keep: 'Keep',
  moved: 'That line has been changed since, or removed.',
  not_applied: 'Not applied yet. {reason} Apply it again to take it anyway.',
  not_started: 'Nothing was changed: no kernel could be started.',
  receipt: 'dltriage patched {places}.',
  restarted: 'The kernel was restarted before that had finished.',
  skipped: 'Cells that have not run are left out: {count}.',
  stopped: 'Stopped before it began. Your cells were not interrupted.',
  untried: 'Trying the patch needs the kernel that had this error.'
};

export interface Bundle {
  data: Record<string, any>;
  metadata: Record<string, any>;
}

export function nameOf(place: Place): string {
  return place.path?.split(/[/\\]/).pop() ?? `In [${place.cell ?? ' '}]`;
}
