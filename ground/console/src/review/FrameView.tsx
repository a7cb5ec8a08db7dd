// A rectangle of a frame that can be zoomed, with the animals that are known in it.
import * as L from "leaflet";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { asText, COLOURS, useLayers, useLeaflet, useMapEvents } from "../map/leaflet";
import { capital } from "../parts/format";
import { pictureUrl, withQuery } from "../station/api";
import type { Box, Neighbour } from "../station/types";

const MAX_PICTURE_PX = 1800;
const SETTLE_MS = 150;
const OUTLINE_REACH_PX = 4; // on the screen
const STEPS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
const ZOOMS: Record<string, number> = { "+": 0.5, "=": 0.5, "-": -0.5 };

export const longSide = ([x1, y1, x2, y2]: Box) => Math.max(x2 - x1, y2 - y1);
export const areaUrl = (frameId: string, area: Box) =>
  pictureUrl(frameId, area, Math.min(longSide(area), MAX_PICTURE_PX));

const boundsOf = ([x1, y1, x2, y2]: Box) => L.latLngBounds([-y2, x1], [-y1, x2]);
const boxOf = (bounds: L.LatLngBounds): Box => [
  bounds.getWest(),
  -bounds.getNorth(),
  bounds.getEast(),
  -bounds.getSouth(),
];
const clipped = (box: Box, to: Box) =>
  box.map((edge, n) => Math.min(Math.max(edge, to[n % 2]), to[2 + (n % 2)])) as Box;
const hasArea = ([x1, y1, x2, y2]: Box) => x2 - x1 >= 2 && y2 - y1 >= 2;
const isAnimal = (mark: Neighbour) => mark.known || mark.status !== "unreviewed";

type Props = {
  frameId: string;
  area: Box;
  cmPerPx: number | null;
  /** What to show first, if not all of the area. */
  start?: Box;
  focus?: Box;
  marks: Neighbour[];
  /** A click marks a square with this side, and a drag with Shift any box. `beside` are the animals that it touches. */
  adding?: { sidePx: number; inBoxes?: boolean; onAdd: (box: Box, beside: Neighbour[]) => void };
  /** A click on an animal that is known or has been judged opens it, unless adding is `inBoxes`. */
  onOpen?: (animalId: string) => void;
  labels?: [Box, string][];
  onLoad?: () => void;
  /** When it changes, the picture is fetched again. */
  revision?: number;
};

export function FrameView(props: Props) {
  const { frameId, area, cmPerPx, start, focus, marks, adding, onOpen, labels = [], onLoad, revision } = props;
  const mPerPx = useRef(0);
  mPerPx.current = (cmPerPx ?? 0) / 100;
  const [ref, map] = useLeaflet({
    crs: { ...L.CRS.Simple, distance: (from, to) => mPerPx.current * L.CRS.Simple.distance(from, to) } as L.CRS,
    minZoom: -6,
    maxZoom: 4,
    attributionControl: false,
    keyboard: false,
    doubleClickZoom: false,
    boxZoom: false,
  });
  const [detail, setDetail] = useState<{ frameId: string; box: Box; sizePx: number }>();
  const [dragged, setDragged] = useState<[L.LatLng, L.LatLng]>();
  const [isAiming, setAiming] = useState(false);
  const url = withQuery(areaUrl(frameId, area), { revision });

  useLayoutEffect(() => {
    map?.invalidateSize().fitBounds(boundsOf(start ?? area), { animate: false, padding: [8, 8] });
    if (adding) ref.current!.focus();
  }, [map, frameId, String(area), String(start)]);
  useLayoutEffect(() => {
    const scale = map && cmPerPx ? L.control.scale({ imperial: false }).addTo(map) : undefined;
    return () => void scale?.remove();
  }, [map, cmPerPx]);
  useLayers(
    map,
    () => [L.imageOverlay(url, boundsOf(area), { pane: "tilePane" }).on("load", () => ref.current && onLoad?.())],
    [url],
  );
  useLayers(
    map,
    () =>
      detail?.frameId === frameId
        ? [
            L.imageOverlay(
              withQuery(pictureUrl(frameId, detail.box, detail.sizePx), { revision }),
              boundsOf(detail.box),
              {
                pane: "tilePane",
                zIndex: 2,
              },
            ),
          ]
        : [],
    [detail, url],
  );
  useLayers(map, () => outlines(marks, focus), [JSON.stringify([marks, focus])]);
  useLayers(map, () => labels.map(label), [JSON.stringify(labels)]);
  useLayers(map, () => (dragged ? [L.rectangle(L.latLngBounds(dragged), { color: COLOURS.confirmed })] : []), [
    dragged,
  ]);

  useLayoutEffect(() => {
    if (!map || longSide(area) <= MAX_PICTURE_PX) return;
    let timer: number;
    const sharpen = () => {
      const box = clipped(boxOf(map.getBounds()), area).map(Math.round) as Box;
      const isCloser = 2 ** map.getZoom() > MAX_PICTURE_PX / longSide(area);
      setDetail(
        isCloser && hasArea(box) ? { frameId, box, sizePx: Math.min(longSide(box), MAX_PICTURE_PX) } : undefined,
      );
    };
    const settle = () => {
      clearTimeout(timer);
      timer = setTimeout(sharpen, SETTLE_MS);
    };
    map.on("moveend", settle);
    settle();
    return () => {
      clearTimeout(timer);
      map.off("moveend", settle);
    };
  }, [map, url]);

  function add(box: Box) {
    const beside = marks.filter((mark) => isAnimal(mark) && boundsOf(mark.xyxy_px).intersects(boundsOf(box)));
    if (hasArea(clipped(box, area))) adding?.onAdd(clipped(box, area), beside);
  }

  /** On a hint, its box is taken. */
  function addAt(at: L.LatLng) {
    const reach = OUTLINE_REACH_PX / 2 ** map!.getZoom();
    const offCentre = ({ xyxy_px }: Neighbour) => L.CRS.Simple.distance(boundsOf(xyxy_px).getCenter(), at);
    const under = marks
      .filter(({ xyxy_px }) => boundsOf(xyxy_px.map((edge, n) => edge + (n < 2 ? -reach : reach)) as Box).contains(at))
      .sort((a, b) => offCentre(a) - offCentre(b));
    const animal = under.find(isAnimal);
    // One that was just added has no id yet.
    if (animal && !adding?.inBoxes) return animal.animal_id && onOpen?.(animal.animal_id);
    if (!adding || !boundsOf(area).contains(at)) return;
    const isTaken = (hint: Neighbour) => marks.some((one) => isAnimal(one) && `${one.xyxy_px}` === `${hint.xyxy_px}`);
    const hint = under.find((mark) => !mark.projected && !isTaken(mark));
    const half = adding.sidePx / 2;
    add(hint?.xyxy_px ?? [at.lng - half, -at.lat - half, at.lng + half, -at.lat + half]);
  }

  useMapEvents(map, {
    click: ({ latlng, originalEvent }) => !originalEvent.shiftKey && originalEvent.detail < 2 && addAt(latlng),
    mousedown: ({ latlng, originalEvent }) => adding && originalEvent.shiftKey && setDragged([latlng, latlng]),
    mousemove: ({ latlng }) => dragged && setDragged([dragged[0], latlng]),
    mouseup: ({ latlng }) => {
      if (dragged) add(boxOf(L.latLngBounds(dragged[0], latlng)));
      setDragged(undefined);
    },
  });

  function press(event: KeyboardEvent) {
    const [step, zoom] = [STEPS[event.key], ZOOMS[event.key]];
    if (!map || event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) map.panBy(L.point(step).multiplyBy(event.shiftKey ? 100 : 20), { animate: false });
    else if (zoom) map.setZoom(map.getZoom() + zoom);
    else if (event.key.toLowerCase() !== "a" || event.repeat) return;
    else if (isAiming) addAt(map.getCenter());
    setAiming(true);
    event.preventDefault();
  }

  return (
    <div class={adding ? "frame-view adding" : "frame-view"}>
      <div ref={ref} class="surface" tabIndex={0} role="group" aria-label="The frame's picture" onKeyDown={press} />
      {adding && isAiming && <i class="crosshair" />}
    </div>
  );
}

const label = ([[x1, y1, x2], text]: [Box, string]) =>
  L.marker([-y1, (x1 + x2) / 2], {
    icon: L.divIcon({ html: asText(text), className: "cluster above", iconSize: [0, 0] }),
    interactive: false,
    keyboard: false,
  });

function outlines(marks: Neighbour[], focus?: Box) {
  const outline = (box: Box, style: L.PathOptions) =>
    L.rectangle(boundsOf(box), { fillOpacity: 0, weight: 2, ...style });
  const shapes = marks.map(({ xyxy_px, known, status, species }) =>
    outline(xyxy_px, {
      color: known ? COLOURS[status] : COLOURS.white,
      dashArray: known ? undefined : "4 5",
    }).bindTooltip(() =>
      asText(known || status !== "unreviewed" ? `${capital(species)}, ${status}` : "A faint hint, not counted"),
    ),
  );
  const halo = focus && [
    outline(focus, { color: COLOURS.ink, weight: 5, interactive: false }),
    outline(focus, { color: COLOURS.white, weight: 2.5, interactive: false }),
  ];
  return [...shapes, ...(halo ?? [])];
}
