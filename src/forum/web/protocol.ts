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
}

export interface Item extends Topic {
  uid: string;
  from: Author;
  queued_by?: Author;
  prompt: string;
  attachments?: Attachment[];
  go_ahead?: boolean;
}

/** An item that was sent, or a reply. */
export interface Entry {
  at: string;
  item?: Item;
  html?: string;
}

export interface Fault {
  kind: "overflow" | "clipped" | "overlap";
  selector: string;
  detail: string;
}

export interface Layout {
  width: number;
  faults: Fault[];
}

export interface State {
  fault: string | null;
  file: string;
  subject: "page" | "muster" | "task";
  project: string | null;
  page: string;
  revision: number;
  pack: boolean;
  presence: "listening" | "busy" | "absent";
  ended: "general" | "agent" | null;
  draft: string;
  queue: Item[];
  outbox: Item[];
  entries: Entry[];
  unread: string[];
  /** Whether a wake waits. It is null where there is no project. */
  waking: boolean | null;
}

export type Edit =
  | { op: "draft"; text: string }
  | { op: "put"; item: Item }
  | { op: "remove"; uid: string }
  | { op: "send"; uids: string[]; by: Author; end: boolean }
  | { op: "layout"; layout: Layout };

export interface Box {
  left: number;
  top: number;
  bottom: number;
}

/** What outlasts a reload of the frame. */
export interface Memory {
  path: string;
  scroll: [number, number];
  focus?: string;
  fields: Record<string, string | boolean>;
}

export interface Diagram {
  name: string;
  source: string;
  /** Excalidraw's skeletons of its elements, and the images among them. */
  elements: unknown[];
  files?: Record<string, unknown>;
}

export type FromFrame =
  | { type: "hello"; path: string }
  | { type: "shown" }
  | { type: "memory"; memory: Memory }
  | { type: "drag" }
  | { type: "pick"; topic: Topic; box: Box }
  | { type: "queue"; prompt: string; topic: Topic }
  | { type: "send" }
  | { type: "layout"; layout: Layout }
  | { type: "link"; url: string }
  | { type: "key"; key: string }
  | { type: "whiteboard"; diagram: Diagram };

/** All that the frame learns of the panel: places to mark, and none of the general's words. */
export interface Marks {
  annotating: boolean;
  picked: Topic | null;
  queued: (Topic & { choice?: string })[];
}

export type ToFrame =
  | { type: "start"; memory: Memory | null; pack: boolean }
  | { type: "marks"; marks: Marks }
  | { type: "reveal"; selector: string };
