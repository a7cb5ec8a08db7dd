import { useLayoutEffect, useRef, useState } from "preact/hooks";

export const GAP_PX = 8;
const MAX_PAGE = 120;

/** The grid of squares that fills the element which takes `ref`. */
export function useFit(leastSidePx: number) {
  const ref = useRef<HTMLDivElement>(null);
  const [[width, height], setRoom] = useState([0, 0]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setRoom([contentRect.width, contentRect.height]));
    observer.observe(ref.current!);
    return () => observer.disconnect();
  }, []);
  const fitting = (room: number, side: number) => Math.max(1, Math.floor((room + GAP_PX) / (side + GAP_PX)));
  const sideFor = (room: number, amount: number) => (room + GAP_PX) / amount - GAP_PX;
  const rows = fitting(height, leastSidePx);
  const columns = Math.max(fitting(width, sideFor(height, rows) * 0.93), 1);
  const sidePx = Math.floor(Math.min(sideFor(width, columns), sideFor(height, rows)));
  return { ref, columns, sidePx, size: width && height ? Math.min(MAX_PAGE, rows * columns) : 0 };
}
