//! The cases that `fluxwall bench` times if it is given none. Each changes one thing about a smooth two-fluid flow.

use serde_json::{Map, Value, json};

use crate::case::CaseSource;

/// The cells of a 1D, 2D and 3D grid that is large enough to show a device's full speed.
fn usual_cells(is_gpu: bool) -> [[usize; 3]; 3] {
    if is_gpu { [[8_000_000, 1, 1], [2800, 2800, 1], [200; 3]] } else { [[500_000, 1, 1], [700, 700, 1], [80; 3]] }
}

fn extend(case: &mut Map<String, Value>, more: Value) {
    case.extend(more.as_object().cloned().into_iter().flatten());
}

/// Every variable varies in every direction, so no branch is spared.
fn smooth_flow(cells: [usize; 3], fluids: usize) -> Map<String, Value> {
    let dims = cells.iter().filter(|&&count| count > 1).count();
    let wave = format!("sin(2*pi*({}))", ["x", "x + y", "x + y + z"][dims - 1]);
    let dt = 0.02 / cells.into_iter().max().unwrap_or(1) as f64;
    let mut case = Map::new();
    extend(
        &mut case,
        json!({
            "m": cells[0] - 1, "n": cells[1] - 1, "p": cells[2] - 1, "dt": dt, "t_step_stop": 100_000, "t_step_save": 100_000,
            "time_stepper": "rk3", "weno_order": 5, "weno_eps": 1e-16, "mapped_weno": true, "riemann_solver": "hllc",
            "num_fluids": fluids, "num_patches": 1, "patch_icpp(1)%pres": format!("1 + 0.1*{wave}"),
            "patch_icpp(1)%geometry": (["segment", "rectangle", "cuboid"][dims - 1]),
        }),
    );
    for (axis, index) in ["x", "y", "z"][..dims].iter().zip(1..) {
        extend(
            &mut case,
            json!({
                format!("{axis}_domain%beg"): 0, format!("{axis}_domain%end"): 1,
                format!("bc_{axis}%beg"): "periodic", format!("bc_{axis}%end"): "periodic",
                format!("patch_icpp(1)%{axis}_centroid"): 0.5, format!("patch_icpp(1)%length_{axis}"): 1,
                format!("patch_icpp(1)%vel({index})"): format!("0.2*{wave}"),
            }),
        );
    }
    for fluid in 1..=fluids {
        let alpha = format!("(1 + {}*{wave})/{fluids}", 0.1 * (2.0 * fluid as f64 - 1.0 - fluids as f64));
        extend(
            &mut case,
            json!({
                format!("fluid_pp({fluid})%gamma"): 2.5 / fluid as f64, format!("fluid_pp({fluid})%pi_inf"): fluid - 1,
                format!("patch_icpp(1)%alpha({fluid})"): if fluids == 1 { json!(1) } else { json!(alpha) },
                format!("patch_icpp(1)%alpha_rho({fluid})"): format!("{fluid}*(1 + 0.2*{wave})*{alpha}"),
            }),
        );
    }
    case
}

/// Hydrogen and air, hot enough to react.
fn reacting(cells: [usize; 3], substeps: usize) -> Value {
    json!({
        "chemistry": true, "cantera_file": "h2o2.yaml", "chem_params%reactions": true, "chem_params%diffusion": true,
        "chem_params%reaction_substeps": substeps, "viscous": true, "fluid_pp(1)%Re(1)": 2e4,
        "dt": 1e-6 / cells[0] as f64, "patch_icpp(1)%pres": "4e5*(1 + 0.1*sin(2*pi*(x - y)))",
        "patch_icpp(1)%Y(1)": 0.028, "patch_icpp(1)%Y(4)": 0.226, "patch_icpp(1)%Y(10)": 0.746,
    })
}

/// `most_cells` leaves out the grids that would not fit.
pub fn cases(is_gpu: bool, most_cells: usize) -> Vec<CaseSource> {
    let [line, plane, cube] = usual_cells(is_gpu);
    let (side, plain) = (cube[0], json!({}));
    let viscous =
        |more: bool| json!({"viscous": true, "fluid_pp(1)%Re(1)": 1e6, "fluid_pp(2)%Re(1)": 1e6, "weno_Re_flux": more});
    let rows = [
        ("3d", cube, 2, plain.clone()),
        ("2d", plane, 2, plain.clone()),
        ("1d", line, 2, plain.clone()),
        ("1_fluid", cube, 1, plain.clone()),
        ("3_fluids", cube, 3, plain.clone()),
        ("4_fluids", cube, 4, plain.clone()),
        ("weno1", cube, 2, json!({"weno_order": 1, "mapped_weno": false})),
        ("weno3", cube, 2, json!({"weno_order": 3})),
        ("weno5_js", cube, 2, json!({"mapped_weno": false})),
        ("weno5_z", cube, 2, json!({"mapped_weno": false, "wenoz": true})),
        ("weno5_mp", cube, 2, json!({"mp_weno": true})),
        ("teno5", cube, 2, json!({"mapped_weno": false, "teno": true, "teno_CT": 1e-6})),
        ("weno7", cube, 2, json!({"weno_order": 7})),
        (
            "muscl",
            cube,
            2,
            json!({"recon_type": "muscl", "muscl_order": 2, "muscl_lim": "mc", "mapped_weno": false, "weno_order": 0}),
        ),
        ("hll", cube, 2, json!({"riemann_solver": "hll"})),
        ("lax_friedrichs", cube, 2, json!({"riemann_solver": "lax_friedrichs"})),
        ("viscous", cube, 2, viscous(false)),
        ("viscous_weno", cube, 2, viscous(true)),
        ("axisymmetric", plane, 2, json!({"cyl_coord": true, "bc_y%beg": "reflective", "bc_y%end": "extrapolation"})),
        ("reacting", [plane[0] / 2, plane[1] / 2, 1], 1, reacting(plane, 0)),
        ("reacting_split", [plane[0] / 2, plane[1] / 2, 1], 1, reacting(plane, 2)),
        ("odd_sizes", [side + 3, side - 7, side + 9], 2, plain.clone()),
        ("thin_x", [12, 3 * side, 3 * side], 2, plain.clone()),
        ("thin_z", [3 * side, 3 * side, 12], 2, plain.clone()),
        ("1e3_cells", [10; 3], 2, plain.clone()),
        ("1e4_cells", [22; 3], 2, plain.clone()),
        ("1e5_cells", [46; 3], 2, plain.clone()),
        ("1e6_cells", [100; 3], 2, plain.clone()),
        ("1e7_cells", [215; 3], 2, plain.clone()),
        ("1e8_cells", [464; 3], 2, plain),
    ];
    let source = |(name, cells, fluids, changes): (&str, [usize; 3], usize, Value)| {
        let mut case = smooth_flow(cells, fluids);
        extend(&mut case, changes);
        CaseSource::parse(&Value::from(case).to_string(), name.as_ref()).expect("a map is valid JSON")
    };
    rows.into_iter().filter(|(_, cells, ..)| cells.iter().product::<usize>() <= most_cells).map(source).collect()
}
