// What the server, the panel and the frame say to each other. Only the type checker reads this.

export type Author = "general" | "page";

export interface Attachment {
  path: string;
  type: string;
  bytes: number;
}

/** What an item is about. */
export interface Topic {
  tag: string;
  /** Where a link had led, if not to the page under review. */
  page?: string;
  selector?: string;
  text?: string;
  target?: unknown;
  slot?: string;
  /** A `Place`, or for lines of a change the tree that they are in. */
  place?: unknown;
}

/** An element by its content and its neighbours, which a new version of the page is searched for. */
export interface Place {
  tag: string;
  id?: string;
  label?: string;
  text: string;
  before: string;
  after: string;
  selector: string;
  /** Of all its text, since `text` is only the start. */
  hash?: string;
  /** The words in it that were selected. */
  quote?: string;
  /** Whether another element had the same text. */
  hasTwin?: boolean;
  /** What a form holds, and the button that was pressed. */
  values?: [name: string, value: string][];
  submitter?: [name: string, value: string];
  /** The labels of what is chosen in it. */
  chosen?: string[];
}

/** Where a comment on a change is now. With no `line` it is on the whole file. */
export interface Lines {
  path: string;
  side: "old" | "new";
  line: number | null;
  end_line: number | null;
  outdated: boolean;
}

/** A mission's change at one moment. */
export interface Version {
  start: string;
  tip: string;
  files: string;
}

/** How a tab looks at one of vx's own pages. */
export interface Look {
  logs?: string[];
  version?: Version;
  since?: boolean;
  split?: boolean;
  unfolded?: [path: string, first: number, last: number][];
  opened?: string[];
}

export interface Outcome {
  uid: string;
  stage: "running" | "done" | "relayed" | "refused";
  text: string;
}

/** What the server says of one of vx's own pages. */
export interface OwnPage {
  gives_orders?: boolean;
  outcomes: Record<string, Outcome>;
  /** How many cards of the muster need the general. */
  waiting?: number;
  task?: string;
  name?: string;
  takes_comments?: boolean;
  awaits_soldier?: boolean;
  shown?: Version;
  /** What the task has gained since. */
  news?: string | null;
  places?: Record<string, Lines>;
}

/** HTML by the id of its element. One that is gone is null. */
export type Parts = Record<string, string | null>;

export interface Item extends Topic {
  uid: string;
  from: Author;
  queued_by?: Author;
  prompt: string;
  attachments?: Attachment[];
  go_ahead?: boolean;
  outdated?: boolean;
}

/** An item that was sent, or a reply. */
export interface Entry {
  at: string;
  item?: Item;
  html?: string;
  /** Whether it went to the soldier, or came from there. */
  soldier?: boolean;
}

export interface Fault {
  kind: "overflow" | "clipped" | "overlap";
  selector: string;
  detail: string;
}

export interface Layout {
  width: number;
  faults: Fault[];
  more?: number;
}

export interface State {
  fault: string | null;
  file: string;
  subject: "page" | "muster" | "task" | "tries";
  project: string | null;
  page: string;
  revision: number;
  assets_revision: number;
  pack: boolean;
  presence: "listening" | "busy" | "absent";
  ended: "general" | "agent" | null;
  draft: string;
  draft_images: Attachment[];
  last_draft: string | null;
  applied: EditNumber[];
  own?: OwnPage | null;
  queue: Item[];
  outbox: Item[];
  entries: Entry[];
  unread: string[];
  /** Whether a wake waits. It is null where there is no project. */
  waking: boolean | null;
}

export type EditNumber = [writer: string, count: number];

export type Edit = { number?: EditNumber } & (
  | { op: "draft"; text: string; base: string }
  | { op: "attach" | "detach"; image: Attachment }
  | { op: "put"; item: Item; replaces?: string; from_draft?: boolean }
  | { op: "move"; uid: string; selector?: string; outdated: boolean }
  | { op: "remove"; uid: string }
  | { op: "send"; uids: string[]; by: Author; end: boolean; shown?: Version }
  | { op: "layout"; layout: Layout }
  | { op: "read"; path: string; version: string | null }
);

export interface Box {
  left: number;
  top: number;
  bottom: number;
}

/** What outlasts a reload of the frame. */
export interface Memory {
  path: string;
  scroll: [number, number];
  /** What was in view, and how far from the top of the window. */
  anchor?: [place: Place, top: number];
  focus?: string;
  caret?: [start: number, end: number];
  fields: Record<string, string | boolean | string[]>;
}

export interface Diagram {
  id: string;
  source: string;
  isBroken: boolean;
}

/** Excalidraw's skeletons of a diagram's elements, and the images among them. */
export interface Shapes {
  elements: unknown[];
  files?: Record<string, unknown>;
}

export type FromFrame = { count?: number } & (
  | { type: "hello"; path: string }
  | { type: "shown" | "refreshing" | "stale" | "flushed" | "drag" | "dragging-files" | "send" }
  | { type: "memory"; memory: Memory }
  | { type: "pick"; topic: Topic; box: Box }
  | { type: "queue"; prompt: string; topic: Topic }
  | { type: "withdraw"; slot: string }
  | { type: "moved"; uid: string; selector?: string; outdated: boolean }
  | { type: "files"; files: File[] }
  | { type: "layout"; layout: Layout }
  | { type: "link"; url: string }
  | { type: "key"; key: string }
  | { type: "diagrams"; diagrams: Diagram[] }
  | { type: "whiteboard"; at: number }
  | { type: "converted"; shapes?: Shapes; error?: string }
  // Only vx's own pages are heard on these.
  | { type: "order"; uid: string; order: unknown }
  | { type: "look"; look: Look }
  | { type: "review"; task: string }
  | { type: "read"; path: string; version: string | null }
);

/** An item as the frame knows it: its place, and its words only if the page wrote them. */
export interface Mark extends Topic {
  uid: string;
  outdated?: boolean;
  choice?: string;
}

export interface Thread extends Lines {
  uid: string;
  prompt: string;
  text?: string;
  isQueued: boolean;
}

export interface Marks {
  annotating: boolean;
  ended?: boolean;
  picked: Mark | null;
  queued: Mark[];
  /** For vx's own pages alone, as they hold the general's words. */
  threads?: Thread[];
}

export type ToFrame =
  | { type: "start"; memory: Memory | null; pack: boolean; subject: State["subject"] }
  | { type: "adopt"; memory: Memory | null }
  /** `heard` is the count of the frame's last message that they take in. */
  | { type: "marks"; marks: Marks; heard: number }
  | { type: "refresh" }
  | { type: "flush" }
  | { type: "key"; key: string }
  | { type: "reveal"; selector?: string; place?: unknown; uid?: string }
  | { type: "convert"; source: string }
  /** The broken diagrams that have a drawing. */
  | { type: "drawn"; ats: number[] }
  | { type: "parts"; parts: Parts; look: Look; outcomes: Outcome[] };
