import * as L from "leaflet";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

// Leaflet forgets a pending frame whenever it redraws at once, and that frame then fails if the map has been removed.
const { _redraw: redraw } = L.Canvas.prototype as unknown as { _redraw(): void };
L.Canvas.include({
  _redraw(this: { _redrawRequest: number }) {
    L.Util.cancelAnimFrame(this._redrawRequest);
    redraw.call(this);
  },
});

export const COLOURS = {
  ink: "#101c22",
  white: "#ffffff",
  accent: "#07525f",
  track: "#0b50e0",
  unreviewed: "#ffd23f",
  unsure: "#ff9a3d",
  confirmed: "#35e08a",
  rejected: "#f0352b",
  outranks: "#ff5cf0",
};

/** A Leaflet map on the element that takes `ref`. */
export function useLeaflet(options: L.MapOptions) {
  const ref = useRef<HTMLDivElement>(null);
  const [map, setMap] = useState<L.Map>();
  useLayoutEffect(() => {
    // An animation that is still running when its page is left would fail.
    const made = L.map(ref.current!, { zoomAnimation: false, fadeAnimation: false, zoomSnap: 0, ...options });
    // Leaflet's own focus would scroll a half-hidden map into view, and the click would land somewhere else.
    ref.current!.addEventListener("pointerdown", () => made.getContainer().focus({ preventScroll: true }));
    const resizing = new ResizeObserver(() => made.invalidateSize());
    resizing.observe(ref.current!);
    setMap(made.setView([0, 0], 1));
    return () => {
      resizing.disconnect();
      queueMicrotask(() => made.remove()); // after its layers
    };
  }, []);
  return [ref, map] as const;
}

/** Keeps the layers that `make` gives on the map, and makes them again when an input changes. */
export function useLayers(map: L.Map | undefined, make: () => L.Layer[], inputs: unknown[]) {
  useLayoutEffect(() => {
    const group = map && L.layerGroup(make()).addTo(map);
    return () => void group?.remove();
  }, [map, ...inputs]);
}

export function useMapEvents(map: L.Map | undefined, handlers: L.LeafletEventHandlerFnMap) {
  useLayoutEffect(() => {
    map?.on(handlers);
    return () => void map?.off(handlers);
  });
}

/** Leaflet would read a string as HTML. */
export const asText = (text: string) => Object.assign(document.createElement("span"), { textContent: text });
