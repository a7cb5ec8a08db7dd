// Frames' overviews, each laid on its footprint. Closer in, an orthomosaic's own pixels are laid over them.
import * as L from "leaflet";
import { API, withQuery } from "../station/api";
import { Preloader } from "../station/pictures";
import type { MapPiece } from "../station/types";

export type Placed = { id: string; corners: L.LatLng[]; piece?: MapPiece | null };

const REPAINT_MS = 120;
const TILTED_CELLS = 8;
const [OVERVIEW_PX, PART_PX] = [512, 512];

const overviewUrl = (id: string) => `${API}/frames/${id}/overview`;

/** The perspective map from the unit square to four corners, clockwise from the top left. */
function fromSquare([a, b, c, d]: L.Point[]) {
  const [skew, up, left] = [a.subtract(b).add(c).subtract(d), b.subtract(c), d.subtract(c)];
  const cross = (p: L.Point, q: L.Point) => p.x * q.y - p.y * q.x;
  const [g, h] = [cross(skew, left) / cross(up, left), cross(up, skew) / cross(up, left)];
  const [across, down] = [b.multiplyBy(1 + g).subtract(a), d.multiplyBy(1 + h).subtract(a)];
  return (u: number, v: number) =>
    a
      .add(across.multiplyBy(u))
      .add(down.multiplyBy(v))
      .divideBy(g * u + h * v + 1);
}

/** A canvas has no perspective, so a tilted frame is drawn in cells that overlap a little. */
function lay(context: CanvasRenderingContext2D, image: HTMLImageElement, corners: L.Point[]) {
  const isTilted = corners[0].add(corners[2]).distanceTo(corners[1].add(corners[3])) > 2;
  const [at, step] = [fromSquare(corners), isTilted ? 1 / TILTED_CELLS : 1];
  const { naturalWidth: width, naturalHeight: height } = image;
  for (let u = 0; u < 1; u += step) {
    for (let v = 0; v < 1; v += step) {
      const origin = at(u, v);
      const [across, down] = [at(u + step, v).subtract(origin), at(u, v + step).subtract(origin)];
      context.setTransform(across.x, across.y, down.x, down.y, origin.x, origin.y);
      context.drawImage(image, u * width, v * height, 1.1 * step * width, 1.1 * step * height, 0, 0, 1.1, 1.1);
    }
  }
}

/** Keeps what is drawn next to the ground where the piece has data. */
function clipToData(context: CanvasRenderingContext2D, { size_px, searched_px }: MapPiece, corners: L.Point[]) {
  const [at, outline] = [fromSquare(corners), new Path2D()];
  for (const ring of searched_px) {
    for (let n = 0; n < ring.length; n += 2) {
      const { x, y } = at(ring[n] / size_px[0], ring[n + 1] / size_px[1]);
      outline[n ? "lineTo" : "moveTo"](x, y);
    }
    outline.closePath();
  }
  context.resetTransform();
  if (searched_px.length) context.clip(outline, "evenodd");
}

/** The squares of a piece that are at least as sharp as the screen, by powers of two. None if its overview is. */
function* sharpParts(id: string, { size_px: [width, height] }: MapPiece, corners: L.Point[]) {
  const [at, zoom] = [fromSquare(corners), corners[0].distanceTo(corners[1]) / width];
  if (zoom * Math.max(width, height) <= OVERVIEW_PX) return;
  const step = 2 ** Math.max(0, Math.floor(-Math.log2(zoom)));
  for (let x1 = 0; x1 < width; x1 += step * PART_PX) {
    for (let y1 = 0; y1 < height; y1 += step * PART_PX) {
      const [x2, y2] = [Math.min(x1 + step * PART_PX, width), Math.min(y1 + step * PART_PX, height)];
      const [left, top, right, bottom] = [x1 / width, y1 / height, x2 / width, y2 / height];
      yield {
        url: withQuery(`${API}/frames/${id}/original`, { x1, y1, x2, y2, factor: 1 / step }),
        points: [at(left, top), at(right, top), at(right, bottom), at(left, bottom)],
      };
    }
  }
}

export class Mosaic extends L.GridLayer {
  private frames: Placed[] = [];
  private canvases = new Map<HTMLCanvasElement, L.Coords>();

  private timer?: number;
  private pictures = new Preloader(() => this.repaintSoon());
  private parts = new Preloader(() => this.repaintSoon());

  constructor() {
    super({ tileSize: 512, maxZoom: 30, zIndex: 2 });
    this.on("tileunload", ({ tile }) => this.canvases.delete(tile as HTMLElement as HTMLCanvasElement));
  }

  show(frames: Placed[]) {
    this.frames = frames;
    this.pictures.want(frames.map(({ id }) => overviewUrl(id)).sort()); // by id, so scattered: overlapping frames fill the map soonest
    this.repaintSoon();
  }

  protected createTile(coords: L.Coords) {
    const canvas = document.createElement("canvas");
    canvas.width = canvas.height = this.getTileSize().x;
    this.canvases.set(canvas, coords);
    if (this.paint(canvas, coords).length) this.repaintSoon();
    return canvas;
  }

  private repaintSoon() {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.parts.want([...this.canvases].flatMap(([canvas, coords]) => this.paint(canvas, coords)));
    }, REPAINT_MS);
  }

  /** Gives the sharp parts that the tile wants. */
  private paint(canvas: HTMLCanvasElement, coords: L.Coords) {
    const [context, origin] = [canvas.getContext("2d")!, coords.scaleBy(this.getTileSize())];
    const tile = L.bounds([0, 0], [canvas.width, canvas.height]);
    context.resetTransform();
    context.clearRect(0, 0, canvas.width, canvas.height);
    const inTile = this.frames
      .map((frame) => ({
        ...frame,
        points: frame.corners.map((corner) => L.CRS.EPSG3857.latLngToPoint(corner, coords.z).subtract(origin)),
      }))
      .filter(({ points }) => L.bounds(points).intersects(tile));
    const overviews = inTile.map((frame) => ({ frame, points: frame.points, url: overviewUrl(frame.id) }));
    const parts = inTile
      .flatMap((frame) =>
        (frame.piece ? [...sharpParts(frame.id, frame.piece, frame.points)] : []).map((part) => ({ frame, ...part })),
      )
      .filter(({ points }) => L.bounds(points).intersects(tile));
    for (const { frame, url, points } of [...overviews, ...parts]) {
      const image = this.pictures.loaded(url) ?? this.parts.loaded(url);
      if (!image) continue;
      context.save();
      if (frame.piece) clipToData(context, frame.piece, frame.points);
      lay(context, image, points);
      context.restore();
    }
    return parts.map(({ url }) => url);
  }
}
