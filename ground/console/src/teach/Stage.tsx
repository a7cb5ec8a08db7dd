// A picture to zoom, move and point at, by mouse or by touch. All positions are in the frame's pixels.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Box } from "../station/types";

export type Point = [number, number];
type Props = {
  label: string;
  url: string;
  area: Box;
  /** Without it, a tap zooms in. `unit` is the length of one pixel of the screen. */
  onTap?: (at: Point, unit: number) => void;
  /** Without it, a drag moves the picture. */
  onDrag?: (from: Point, to: Point) => void;
  onLoad?: () => void;
  onError?: () => void;
  children?: (unit: number) => ComponentChildren;
};

const TAP_SLACK_PX = { mouse: 5, other: 12 };
const FINEST_UNIT = 1 / 16;
const TAP_ZOOM = 3;

export const distance = (a: Point, b: Point) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const middle = (a: Point, b: Point): Point => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
const within = (value: number, low: number, high: number) =>
  low > high ? (low + high) / 2 : Math.min(Math.max(value, low), high);

export function Stage({ label, url, area: [x1, y1, x2, y2], onTap, onDrag, onLoad, onError, children }: Props) {
  const svg = useRef<SVGSVGElement>(null);
  const [[width, height], setSize] = useState([1, 1]);
  const [wanted, setView] = useState({ centre: [0, 0], zoom: 1 });
  const [isLoaded, setLoaded] = useState(false);
  const touches = useRef(new Map<number, Point>()).current;
  const gesture = useRef({ from: [0, 0] as Point, isTap: false, moves: false }).current;

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect: box }]) => setSize([box.width || 1, box.height || 1]));
    observer.observe(svg.current!.parentElement!);
    return () => observer.disconnect();
  }, []);

  const wholeUnit = Math.max((x2 - x1) / width, (y2 - y1) / height);
  const mostZoom = Math.max(2, wholeUnit / FINEST_UNIT);
  const unit = wholeUnit / wanted.zoom;
  const half = [(width * unit) / 2, (height * unit) / 2];
  const centre = [
    within(wanted.centre[0], x1 + half[0], x2 - half[0]),
    within(wanted.centre[1], y1 + half[1], y2 - half[1]),
  ];
  const centreOfScreen: Point = [width / 2, height / 2];
  const inFrame = ([x, y]: Point): Point => [centre[0] - half[0] + x * unit, centre[1] - half[1] + y * unit];
  const inArea = ([x, y]: Point): Point => [within(x, x1, x2), within(y, y1, y2)];

  function onScreen(event: MouseEvent): Point {
    const { left, top } = svg.current!.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  /** What lay at `from` on the screen comes to lie at `to`. */
  function move(from: Point, to: Point, by = 1) {
    const [zoom, [x, y]] = [within(wanted.zoom * by, 1, mostZoom), inFrame(from)];
    const next = wholeUnit / zoom;
    setView({ zoom, centre: [x - (to[0] - width / 2) * next, y - (to[1] - height / 2) * next] });
  }

  function press(event: PointerEvent) {
    svg.current!.setPointerCapture(event.pointerId);
    touches.set(event.pointerId, onScreen(event));
    const isPlain = touches.size === 1 && event.button === 0;
    Object.assign(gesture, { from: onScreen(event), isTap: isPlain, moves: !isPlain || !onDrag });
  }

  function drag(event: PointerEvent) {
    const [was, now] = [touches.get(event.pointerId), onScreen(event)];
    if (!was) return;
    gesture.isTap &&= distance(gesture.from, now) < TAP_SLACK_PX[event.pointerType === "mouse" ? "mouse" : "other"];
    if (gesture.isTap) return;
    const other = [...touches].find(([id]) => id !== event.pointerId)?.[1];
    touches.set(event.pointerId, now);
    if (other) move(middle(was, other), middle(now, other), distance(now, other) / (distance(was, other) || 1));
    else if (gesture.moves) move(was, now);
    else if (isLoaded) onDrag?.(inArea(inFrame(gesture.from)), inArea(inFrame(now)));
  }

  function lift(event: PointerEvent) {
    if (!touches.delete(event.pointerId) || !gesture.isTap || !isLoaded) return;
    const at = inFrame(gesture.from);
    if (distance(at, inArea(at)) > 0) return;
    if (onTap) onTap(at, unit);
    else move(gesture.from, centreOfScreen, TAP_ZOOM);
  }

  const zoomButton = (text: string, name: string, by: number, isSpent: boolean) => (
    <button
      aria-label={name}
      disabled={isSpent}
      onMouseDown={(event) => event.preventDefault()}
      onClick={() => move(centreOfScreen, centreOfScreen, by)}
    >
      {text}
    </button>
  );

  return (
    <div class="teach-stage" aria-busy={!isLoaded}>
      <svg
        ref={svg}
        role="img"
        aria-label={label}
        viewBox={`${centre[0] - half[0]} ${centre[1] - half[1]} ${2 * half[0]} ${2 * half[1]}`}
        onPointerDown={press}
        onPointerMove={drag}
        onPointerUp={lift}
        onPointerCancel={(event) => touches.delete(event.pointerId)}
        onContextMenu={(event) => event.preventDefault()}
        onWheel={(event) => {
          event.preventDefault();
          move(onScreen(event), onScreen(event), 2 ** within(-event.deltaY / (event.ctrlKey ? 60 : 200), -1, 1));
        }}
      >
        <image
          href={url}
          x={x1}
          y={y1}
          width={x2 - x1}
          height={y2 - y1}
          preserveAspectRatio="none"
          onLoad={() => (setLoaded(true), onLoad?.())}
          onError={onError}
        />
        {isLoaded && children?.(unit)}
      </svg>
      <div class="zoom">
        {zoomButton("+", "Zoom in", 2, wanted.zoom >= mostZoom)}
        {zoomButton("−", "Zoom out", 0.5, wanted.zoom <= 1)}
      </div>
    </div>
  );
}
