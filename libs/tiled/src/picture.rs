//! Draws a map as the engine reads it, for `map check --picture`, to compare with what Tiled shows. Nothing
//! else uses the `png` crate.

use anyhow::Result;
use glam::{DAffine2, DVec2, IVec2};

use crate::document::ObjectShape;
use crate::geometry::{covered, sides};
use crate::plan::map::MapPlan;

/// The longer side, in pixels.
const SIDE: f64 = 1_200.0;

type Colour = [u8; 3];
const OUTSIDE: Colour = [255, 255, 255];
const GROUND: Colour = [244, 241, 232];
const WALL: Colour = [52, 56, 70];
const ZONE: Colour = [40, 120, 230];
const AREA: Colour = [215, 170, 20];
const PORTAL: Colour = [170, 60, 220];
const START: Colour = [20, 160, 70];
const ENTITY: Colour = [220, 50, 40];

struct Canvas {
    from_world: DAffine2,
    size: IVec2,
    pixels: Vec<Colour>,
}

impl Canvas {
    fn locate(&self, point: IVec2) -> DVec2 {
        self.from_world.transform_point2(point.as_dvec2())
    }

    fn fill(&mut self, corners: &[DVec2], colour: Colour) {
        for run in covered(corners, IVec2::ZERO, self.size, |_| 0) {
            let [from, to] = [run.from, run.to].map(|x| (run.row * self.size.x + x) as usize);
            self.pixels[from..to].fill(colour);
        }
    }

    fn outline(&mut self, corners: &[IVec2], colour: Colour) {
        for (from, to) in sides(corners) {
            let (from, to) = (self.locate(from), self.locate(to));
            let aside = (to - from).normalize_or_zero().perp() * 0.75;
            self.fill(&[from - aside, to - aside, to + aside, from + aside], colour);
        }
    }

    fn dot(&mut self, at: IVec2, colour: Colour) {
        let size = DVec2::splat(9.0);
        let corner = self.locate(at) - size / 2.0;
        let corners: Vec<_> =
            ObjectShape::Ellipse.corners(size).iter().map(|&it| it + corner).collect();
        self.fill(&corners, colour);
    }
}

/// A PNG file.
pub fn picture(plan: &MapPlan, zone_size: i32) -> Result<Vec<u8>> {
    let (min, max, objects) = (plan.scale.min(), plan.scale.max(), &plan.objects);
    let project = DAffine2::from_cols_array(&plan.scale.projection().matrix);
    let ground = [min, min.with_x(max.x), max, min.with_y(max.y)];
    let drawn = ground.map(|corner| project.transform_point2(corner.as_dvec2()));
    let [least, most] = [DVec2::min, DVec2::max].map(|pick| drawn.into_iter().fold(drawn[0], pick));
    let zoom = SIDE / (most - least).max_element();
    let from_world =
        DAffine2::from_scale(DVec2::splat(zoom)) * DAffine2::from_translation(-least) * project;
    let size = ((most - least) * zoom).round().as_ivec2().max(IVec2::ONE);
    let pixels = vec![OUTSIDE; size.element_product() as usize];
    let mut canvas = Canvas { from_world, size, pixels };
    canvas.fill(&ground.map(|corner| canvas.locate(corner)), GROUND);
    for wall in &plan.walls {
        let corners: Vec<_> = wall.points.iter().map(|&point| canvas.locate(point)).collect();
        canvas.fill(&corners, WALL);
        // A wall may be thinner than a pixel.
        canvas.outline(&wall.points, WALL);
    }
    for x in (min.x..max.x).step_by(zone_size as usize).skip(1) {
        canvas.outline(&[min.with_x(x), max.with_x(x)], ZONE);
    }
    for y in (min.y..max.y).step_by(zone_size as usize).skip(1) {
        canvas.outline(&[min.with_y(y), max.with_y(y)], ZONE);
    }
    objects.areas.iter().for_each(|area| canvas.outline(&area.corners, AREA));
    objects.portals.iter().for_each(|portal| canvas.outline(&portal.corners, PORTAL));
    objects.entities.iter().for_each(|entity| canvas.dot(entity.at, ENTITY));
    objects.unknown_entities.iter().for_each(|&(_, at)| canvas.dot(at, ENTITY));
    objects.entrances.iter().for_each(|&(_, at)| canvas.dot(at, PORTAL));
    objects.starts.iter().for_each(|&at| canvas.dot(at, START));

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.x as u32, size.y as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(canvas.pixels.as_flattened())?;
    writer.finish()?;
    Ok(file)
}
