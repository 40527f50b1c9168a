//! Refuses the sizes and counts that no real animation has, before they cost memory or time.

use std::cell::Cell;

use sutler_cook::Job;
use sutler_runtime::LoadError;
use sutler_texture::Rect;

/// How many times over a file's clips may list its most frames, and its layers cover its most pixels.
const DEPTH: u64 = 16;

pub(super) struct Limits {
    /// The area of a canvas or an image.
    pub(super) pixels: u64,
    frames: u64,
    /// The area of all the frames that one cook holds.
    total_pixels: u64,
    drawn: Cell<u64>,
}

fn check(what: &str, count: u64, limit: u64, key: &str) -> Result<(), LoadError> {
    if count > limit {
        let help = format!("a rule can raise that with `{key}`");
        return Err(format!("it has {count} {what}, more than the limit of {limit}; {help}").into());
    }
    Ok(())
}

impl Limits {
    pub(super) fn of(job: &Job<'_>) -> Result<Self, LoadError> {
        Ok(Self {
            pixels: job.setting("max_pixels")?.unwrap_or(8192 * 8192),
            frames: job.setting("max_frames")?.unwrap_or(100_000),
            total_pixels: job.setting("max_total_pixels")?.unwrap_or(1 << 30),
            drawn: Cell::new(0),
        })
    }

    pub(super) fn check_canvas(&self, [width, height]: [u32; 2]) -> Result<(), LoadError> {
        match Rect::whole(width, height).area() {
            0 => Err(format!("its canvas cannot be {width} x {height} pixels").into()),
            area => {
                let what = format!("pixels in its canvas of {width} x {height}");
                check(&what, area, self.pixels, "max_pixels")
            }
        }
    }

    pub(super) fn check_frames(&self, count: u64) -> Result<(), LoadError> {
        check("frames", count, self.frames, "max_frames")
    }

    /// For what there can be several of to a frame, such as the images that frames place.
    pub(super) fn check_listed(&self, what: &str, count: u64) -> Result<(), LoadError> {
        check(what, count, self.frames.saturating_mul(DEPTH), "max_frames")
    }

    pub(super) fn check_total(&self, pixels: u64) -> Result<(), LoadError> {
        check("pixels in all its frames", pixels, self.total_pixels, "max_total_pixels")
    }

    /// For a file that holds all its frames.
    #[cfg(any(feature = "png", feature = "gif", feature = "aseprite"))]
    pub(super) fn check_whole(&self, size: [u32; 2], frames: u64) -> Result<(), LoadError> {
        self.check_canvas(size)?;
        self.check_frames(frames)?;
        self.check_total(Rect::whole(size[0], size[1]).area().saturating_mul(frames))
    }

    /// Counts an image that is about to be decoded or drawn, and gives its length as RGBA8.
    pub(super) fn draw(&self, area: u64) -> Result<usize, LoadError> {
        check("pixels in one image", area, self.pixels, "max_pixels")?;
        self.drawn.set(self.drawn.get().saturating_add(area));
        let limit = self.total_pixels.saturating_mul(DEPTH);
        check("pixels to draw", self.drawn.get(), limit, "max_total_pixels")?;
        Ok(usize::try_from(area.saturating_mul(4))?)
    }
}
