// Runs in each page before the app does. Like all functions in this folder, it can use nothing outside itself.

/** What the tour keeps in the page. */
export interface Probe {
  mutations: number;
  clickable: WeakSet<EventTarget>;
  /** When each of the app's timers is first due. */
  timers: Map<number, number>;
  /** Waits without counting as one of the app's timers. */
  sleep(ms: number): Promise<void>;
}

declare global {
  var siestaProbe: Probe;
}

export function prepare(): void {
  const setTimer = window.setTimeout.bind(window);
  const probe: Probe = {
    mutations: 0,
    clickable: new WeakSet(),
    timers: new Map(),
    sleep: (ms) => new Promise((resolve) => setTimer(resolve, ms)),
  };
  Object.defineProperty(window, "siestaProbe", { value: probe });
  new MutationObserver(() => probe.mutations++).observe(document, { childList: true, subtree: true });

  EventTarget.prototype.addEventListener = new Proxy(Reflect.get(EventTarget.prototype, "addEventListener"), {
    apply(add, target: unknown, parameters: unknown[]) {
      if (parameters[0] === "click" && target instanceof Element) probe.clickable.add(target);
      return Reflect.apply(add, target, parameters);
    },
  });

  // A timer that is set by a timer that was set by a timer is a clock or a poll, and will never be done.
  let nesting = 0;
  for (const name of ["setTimeout", "setInterval"] as const) {
    const set = window[name].bind(window) as Window["setTimeout"];
    const tracked = (handler: TimerHandler, ms?: number, ...rest: unknown[]) => {
      if (typeof handler !== "function") return set(handler, ms, ...rest);
      const depth = name === "setInterval" ? Infinity : nesting + 1;
      const id: number = set(() => {
        probe.timers.delete(id);
        nesting = depth;
        try {
          Reflect.apply(handler, window, rest);
        } finally {
          nesting = 0;
        }
      }, ms);
      if (nesting < 2) probe.timers.set(id, performance.now() + (Number(ms) || 0));
      return id;
    };
    Object.assign(window, { [name]: tracked });
  }
  for (const name of ["clearTimeout", "clearInterval"] as const) {
    const clear = window[name].bind(window);
    const tracked = (id: number) => {
      probe.timers.delete(id);
      clear(id);
    };
    Object.assign(window, { [name]: tracked });
  }

  // These need a person or a device. Each answers as it would if the person had agreed or had cancelled.
  const cancel = () => Promise.reject(new DOMException("The user aborted a request.", "AbortError"));
  Object.assign(window, {
    print: () => {},
    close: () => {},
    showOpenFilePicker: cancel,
    showSaveFilePicker: cancel,
    showDirectoryPicker: cancel,
  });
  Object.assign(navigator, { share: async () => {}, canShare: () => true });
}
