// Keeps the picture of the view. Until a new one has come, the last one is drawn stretched.

import {isLoaded, recording, wholeRange} from './recording.js';
import {ask, showFailure} from './server.js';
import {Layout} from './timeline_layout.js';

/** @import {Overview, Picture, TrackPicture} from './types.js' */

// What lies just beside the view is fetched too, so that a drag uncovers no blank.
const SHARE_BESIDE = 0.15;
const PIXELS_ABOVE = 90;
const MOST_PIXELS = 8192;
// An answer that is under way is worth waiting for, unless it is this late.
const PATIENCE_MS = 250;

export const SLICE_FIELDS = 5;
export const [IS_GUESS, HAS_GAP, IS_PARTIAL] = [1, 2, 4];

/** @type {?{of: Overview, key: string, picture: Picture}} */
let shown = null;
/** @type {?{key: string, since: number, controller: AbortController}} */
let underWay = null;

/** @type {(thread: number) => ?(TrackPicture & {from: number, step: number})} */
export const pictureOf = (thread) => {
  if (shown?.of !== recording) return null;
  const {from, step, tracks} = shown.picture;
  const track = tracks.find((one) => one.thread === thread);
  return track ? {...track, from, step} : null;
};

export const isUpToDate = () => underWay === null;

/** @type {(layout: Layout) => Record<string, string|number>} */
const parametersFor = (layout) => {
  const [first, last] = wholeRange();
  const from = Math.max(first, Math.floor(layout.from - layout.span * SHARE_BESIDE));
  const to = Math.min(last, Math.ceil(layout.to + layout.span * SHARE_BESIDE));
  const tracks = layout.visibleTracks(PIXELS_ABOVE)
                     .map(({track, first, last}) => `${track.thread.id}:${first}:${last}`);
  const pixels = Math.min(MOST_PIXELS, Math.ceil((to - from) / layout.ticksPerPixel));
  return {from, to, pixels, tracks: tracks.join()};
};

/** @type {(onArrival: () => void) => Promise<void>} */
export const refresh = async (onArrival) => {
  if (!isLoaded()) return;
  const parameters = parametersFor(new Layout());
  const key = JSON.stringify(parameters);
  if (underWay) {
    if (underWay.key === key || performance.now() - underWay.since < PATIENCE_MS) return;
    underWay.controller.abort();
    underWay = null;
  }
  if (shown?.of === recording && shown.key === key) return;
  const controller = new AbortController();
  const of = recording;
  underWay = {key, since: performance.now(), controller};
  try {
    const onProgress = () => void refresh(onArrival);
    const picture = await ask('timeline', parameters, {signal: controller.signal, onProgress});
    if (controller.signal.aborted) return;
    shown = {of, key, picture};
  } catch (error) {
    if (controller.signal.aborted) return;
    underWay = null;
    if (document.getElementById('alert')?.hidden) showFailure(error);
    return;
  }
  underWay = null;
  void refresh(onArrival);
  onArrival();
};
