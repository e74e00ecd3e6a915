/** What Python sends. `docs/report.md` describes the report. */

export const REPORT = 'application/vnd.dltriage.report+json';
/** Marks the row of widgets that other front ends show, and that this one does not need. */
export const WIDGETS = 'application/vnd.dltriage.buttons+json';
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

export interface Edit extends Place {
  before: string;
  after: string;
}

export interface Report {
  restart_needed: boolean;
  findings: { origins: Origin[]; patches: { edits: Edit[] }[] }[];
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
}

export interface Bundle {
  data: Record<string, any>;
  metadata: Record<string, any>;
}

export function nameOf(place: Place): string {
  return place.path?.split(/[/\\]/).pop() ?? `In [${place.cell ?? ' '}]`;
}
