// Made from messages.py by `python -m forager_abm.ui.typescript`.

export type Value = boolean | number | string;

export type Point = [number, number];

export interface Request {
  do: "open" | "look" | "advance" | "episode" | "finish" | "reset" | "use" | "point";
  id?: string;
  visit?: string;
  run?: string;
  after?: string;
  link?: string;
  position?: number;
  cycles?: number;
  name?: string;
  value?: Value;
  points?: Point[];
  lifted?: boolean;
}

export interface Mark {
  kind: "cells" | "circle" | "rectangle" | "line" | "text";
  points: Point[];
  colour?: string;
  outline?: string;
  width?: number;
  size?: number;
  text?: string;
  colours?: string[][];
  dashed?: boolean;
  arrow?: boolean;
  motion?: "glide" | "scroll";
}

export interface Frame {
  marks: Mark[];
  monitors: Record<string, string>;
  scrolled?: number;
}

export interface GroundLayers {
  size: Point;
  under: Mark[];
  over: Mark[];
}

export interface Key {
  name: string;
  colours: string[];
  glyph?: string;
  ends?: [string, string];
}

export interface WidgetSpec {
  kind: "text" | "button" | "toggle" | "option" | "menu" | "slider" | "number" | "upload";
  label: string;
  value?: Value;
  style?: string;
  hint?: string;
  disabled?: boolean;
  options?: string[];
  range?: [number, number, number];
  eager?: boolean;
  key?: string;
  limit?: number;
}

export interface Series {
  kind: "line" | "thin" | "dashed" | "band" | "bars";
  name: string;
  colour: string;
  x: number[];
  y: number[];
  low?: number[];
  high?: number[];
}

export interface Chart {
  title: string;
  series: Series[];
  note?: string;
  x_name?: string;
  x_end?: number;
  y_range?: [number | null, number | null];
  categories?: string[];
  height?: number;
}

export interface Heading {
  run: string;
  link: string;
  sharing: string;
  host: string;
  title: string;
  about: string[];
  speeds: number[];
  speed: number;
}

export interface Status {
  position: number;
  testing: boolean;
  caption: string;
  pointer: "" | "hover" | "draw";
}

export interface Draft {
  title: string;
  role: "brain" | "world";
  file: string;
  name: string;
  text: string;
}

export interface Parts {
  heading?: Heading;
  status?: Status;
  worlds?: WidgetSpec[];
  actions?: WidgetSpec[];
  menus?: WidgetSpec[];
  settings?: Record<string, WidgetSpec[]>;
  tabs?: WidgetSpec[];
  panel?: WidgetSpec[][];
  ground?: GroundLayers;
  legend?: Key[];
  charts?: Chart[];
  console?: string[] | null;
  code?: Draft[] | null;
}

export interface Download {
  name: string;
  base64: string;
}

export interface Fault {
  file: string;
  line: number;
}

export interface Reply {
  to: string;
  frames: Frame[];
  parts: Parts;
  stop?: boolean;
  play?: boolean;
  again?: number;
  notice?: string;
  fault?: Fault;
  download?: Download;
}

export interface Waiting {
  waiting: string;
}

export interface Forgotten {
  forgotten: boolean;
}
