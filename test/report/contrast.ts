/** Runs in the page. Gives WCAG's contrast ratio of each visible text against the backgrounds under it. */
export function contrasts() {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const backgrounds = (element) =>
    element ? [...backgrounds(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  return [...document.body.querySelectorAll('*')].flatMap((element) => {
    const text = [...element.childNodes].find((node) => node instanceof Text && node.data.trim())?.data;
    if (!text || !element.checkVisibility()) return [];
    const style = getComputedStyle(element);
    const under = backgrounds(element);
    const [back, front] = [under, [...under, element instanceof SVGElement ? style.fill : style.color]].map(
      luminance,
    );
    return { text, kind: element.className, ratio: Math.max(back / front, front / back) };
  });
}
