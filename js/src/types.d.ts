// The types that most modules name, so that they need not import them.

type Action = import("./screen.js").Action;
type Block = import("./blocks.js").Block;
type Chart = import("./charts/svg.js").Chart;
type Child = import("./dom.js").Child;
type Control = import("./components/controls.js").Control;
type Gestures = import("./charts/gestures.js").Gestures;
type Host = import("./screen.js").Host;
type Panes = import("./screen.js").Panes;
type Tag = import("./dom.js").Tag;
/** Draws one kind of block, or a part of one. */
type Drawer<T> = (block: T, host: Host) => Tag;
