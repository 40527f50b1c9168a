//! Arranges small images in a page that is cut to its content.

use sutler_texture::{Rect, Region};

use crate::compose::{draw, rows_mut};

/// The area at which a page is full: a mebibyte, which streams in well under a frame.
pub(super) const PAGE_AREA: u64 = 512 * 512;
/// Between two images is a copy of each one's edge, so that filtering reads what it would read from
/// a clamped texture of that image alone.
const GAP: u32 = 2;
/// How many widths are tried for a page.
const TRIES: u32 = 64;

/// Whether an image is small enough to share a page.
pub(super) fn is_small(rect: Rect) -> bool {
    rect.area() < PAGE_AREA / 4 && rect.width.max(rect.height) <= 512
}

/// What an image takes of a page.
pub(super) fn padded_area(rect: Rect) -> u64 {
    Rect::whole(rect.width + GAP, rect.height + GAP).area()
}

/// Moves `images`, which are sorted from the tallest, to their places, and gives the page's size.
pub(super) fn arrange(images: &mut [Rect]) -> [u32; 2] {
    let narrowest = images.iter().map(|image| image.width).max().unwrap_or(0);
    let square = images.iter().copied().map(padded_area).sum::<u64>().isqrt() as u32;
    // Neither side is to be much longer than a square's, since a GPU limits both.
    let (least, most) = (narrowest.max(square / 2), narrowest.max(square * 2));
    let widths = (least..=most).step_by(((most - least) / TRIES + 1) as usize);
    let area = |[width, height]: [u32; 2]| Rect::whole(width, height).area();
    let best = widths.min_by_key(|width| area(shelve(images, *width)));
    shelve(images, best.unwrap_or(least))
}

/// Puts each image on the first shelf that has room.
fn shelve(images: &mut [Rect], width: u32) -> [u32; 2] {
    // The free corner of each shelf that can still take an image.
    let mut shelves = Vec::<[u32; 2]>::new();
    let narrowest = images.iter().map(|image| image.width).min().unwrap_or(0);
    let (mut right, mut bottom) = (0, 0);
    for image in images {
        let at = shelves.iter().position(|[x, _]| x + image.width <= width).unwrap_or_else(|| {
            shelves.push([0, bottom]);
            bottom += image.height + GAP;
            shelves.len() - 1
        });
        [image.x, image.y] = shelves[at];
        right = right.max(image.x + image.width);
        shelves[at][0] += image.width + GAP;
        if shelves[at][0] + narrowest > width {
            shelves.remove(at);
        }
    }
    [right, bottom - GAP]
}

/// Draws an image at its place, with its edges repeated once around it.
pub(super) fn paint(image: Region<'_>, page: &mut [u8], [width, height]: [u32; 2], place: Rect) {
    draw(image, page, width, [place.x, place.y], false);
    let (left, right) = (place.x.saturating_sub(1), width.min(place.x + place.width + 1));
    let padded = Rect { x: left, width: right - left, ..place };
    let (first, last) = ((place.x - left) as usize, (place.x - left + place.width - 1) as usize);
    for row in rows_mut(page, width, padded) {
        (row[0], row[row.len() - 1]) = (row[first], row[last]);
    }
    let start = |y: u32| (y as usize * width as usize + left as usize) * 4;
    let bottom = place.y + place.height - 1;
    for (from, to) in [(place.y, place.y.saturating_sub(1)), (bottom, (bottom + 1).min(height - 1))]
    {
        page.copy_within(start(from)..start(from) + padded.width as usize * 4, start(to));
    }
}
