// A clip comes as a strip of frames. It plays in a loop, and pointing at the strip holds a frame.

const SECONDS_A_FRAME = 0.3;

function clipPlayer({ url, panels, aspect }, image) {
  const hold = ({ offsetX, target }) => {
    const frame = Math.min(panels - 1, Math.floor((panels * offsetX) / target.clientWidth));
    image.style.objectPosition = `${(100 * frame) / (panels - 1)}% 0`;
  };
  const strip = html("div.frames", { onpointermove: hold, onpointerdown: hold });
  strip.style.backgroundImage = `url("${url}")`;
  const style = `--frames: ${panels}; --aspect: ${aspect}; --loop: ${SECONDS_A_FRAME * panels}s`;
  return html("div.clip", { style }, image, strip);
}
